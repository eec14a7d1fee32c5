# Adjust the targets once the whole tree has been read, so that our options come last.
include_guard(GLOBAL)

# The module, and whatever else is compiled for it, such as nanobind's own sources.
function(_vendor_add_options directory)
  # The module embeds __FILE__, which would make its bytes depend on where it was built.
  get_filename_component(workspace "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" DIRECTORY)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(kind ${target} TYPE)
    set(options $ENV{VENDOR_COMPILE_OPTIONS})
    if(kind STREQUAL STATIC_LIBRARY)
      list(REMOVE_ITEM options -flto)  # ar cannot always index such objects
    endif()
    if(kind MATCHES "^(STATIC|SHARED|MODULE|OBJECT)_LIBRARY$")
      target_compile_options(${target} PRIVATE "-ffile-prefix-map=${workspace}=." ${options})
    endif()
  endforeach()
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _vendor_add_options("${child}")
  endforeach()
endfunction()

# A file's batch follows from its position alone. So taking one out leaves the other batches, and
# their objects, as they were.
function(_vendor_make_batches size)
  set_target_properties(_compiled_module PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources _compiled_module SOURCES)
  get_target_property(folder _compiled_module SOURCE_DIR)
  set(separate $ENV{VENDOR_SEPARATE})
  set(position 0)
  foreach(source IN LISTS sources)
    math(EXPR batch "${position} / ${size}")
    math(EXPR position "${position} + 1")
    get_filename_component(name "${source}" NAME)
    get_filename_component(path "${source}" ABSOLUTE BASE_DIR "${folder}")
    list(FIND separate "${name}" alone)
    list(FIND separate "batch${batch}" batch_alone)
    if(alone EQUAL -1 AND batch_alone EQUAL -1)
      set_source_files_properties("${path}" TARGET_DIRECTORY _compiled_module
        PROPERTIES UNITY_GROUP "batch${batch}")
    endif()
  endforeach()
endfunction()

function(_vendor_tune)
  if(NOT TARGET _compiled_module)
    message(WARNING "cudnn-vendor found no target _compiled_module, so no profile is applied")
    return()
  endif()
  _vendor_add_options("${CMAKE_SOURCE_DIR}")
  target_link_options(_compiled_module PRIVATE $ENV{VENDOR_LINK_OPTIONS})
  # This lint only prints, and CMake hands it the module's path through a shell, unquoted.
  get_target_property(lints _compiled_module LINK_WHAT_YOU_USE)
  if(lints)
    set_target_properties(_compiled_module PROPERTIES LINK_WHAT_YOU_USE OFF)
    target_link_options(_compiled_module PRIVATE "LINKER:--no-as-needed")  # which it implies
  endif()
  if("$ENV{VENDOR_UNITY_BATCH}" GREATER 1)
    _vendor_make_batches("$ENV{VENDOR_UNITY_BATCH}")
  endif()
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _vendor_tune)
