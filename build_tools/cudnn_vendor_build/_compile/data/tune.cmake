# Adjust the module's target once the whole tree has been read, so that our options come last.
include_guard(GLOBAL)

function(_vendor_tune)
  if(NOT TARGET _compiled_module)
    message(WARNING "cudnn-vendor found no target _compiled_module, so no profile is applied")
    return()
  endif()
  # The module embeds __FILE__, which would make its bytes depend on where it was built.
  get_filename_component(workspace "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" DIRECTORY)
  target_compile_options(_compiled_module PRIVATE
    "-ffile-prefix-map=${workspace}=." $ENV{VENDOR_COMPILE_OPTIONS})
  target_link_options(_compiled_module PRIVATE $ENV{VENDOR_LINK_OPTIONS})
  # This lint only prints, and CMake hands it the module's path through a shell, unquoted.
  get_target_property(lints _compiled_module LINK_WHAT_YOU_USE)
  if(lints)
    set_target_properties(_compiled_module PROPERTIES LINK_WHAT_YOU_USE OFF)
    target_link_options(_compiled_module PRIVATE "LINKER:--no-as-needed")  # which it implies
  endif()
  if("$ENV{VENDOR_UNITY_BATCH}" GREATER 1)
    set_target_properties(_compiled_module PROPERTIES
      UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE "$ENV{VENDOR_UNITY_BATCH}")
  endif()
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _vendor_tune)
