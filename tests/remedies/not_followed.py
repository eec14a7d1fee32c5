"""Problems whose remedy the table does not follow, each with the reason."""

from .rows import NotFollowed


def because(reason, *sites):
    """Return a row for each of some problems that share a reason."""
    return [NotFollowed(site, reason) for site in sites]


NO_COMMAND_MENDS = [
    *because(
        "The machine lacks a driver or a device, or the driver refuses.",
        "_cuda._driver",
        "_cuda.call_driver",
    ),
    *because(
        "A graph fails on the GPU, or gives wrong numbers. The driver may be at fault.",
        "graphs._of_trial",
        "graphs._of_trial 2",
    ),
    *because(
        "The system lacks zlib, and each system has its own command for that.",
        "_backend.require_backend_loaded",
    ),
    *because(
        "The user must choose between another backend and another build. "
        "A missing zlib is reported here too.",
        "backend_remedies.of_fault",
        "_gates._defect_failure",
    ),
    *because(
        "The frontend crashes beside torch's libraries. The user must choose a torch.",
        "torch_first._of_early_end",
    ),
    *because(
        "A file cannot be read, for a reason that only the system's error shows.",
        "resolve.resolve",
        "_errors.guarded",
    ),
    *because(
        "A later release wrote the record, and this one cannot install that release.",
        "_records.reading_record",
    ),
    *because(
        "Another program changed a file while it was read. The next run is enough.",
        "checkouts._load",
    ),
]

# These need NVIDIA's wheels of cuDNN, which are slow to load and to install. Each
# reason names the cases in commands/test_backends.py.
FOLLOWED_BY_TEST_BACKENDS = [
    *because("an older one on the path", "backend._of_cudnn"),
    *because(
        "a part is missing, and a part is cut short",
        "backend_remedies.of_fault 2",
        "_backend._backend_failure",
    ),
    *because(
        "cuDNN of another CUDA, where the graph fails too and refers to that remedy",
        "backend_remedies._of_missing_cublas 2",
        "graphs.of_planned_matmul",
    ),
    *because(
        "none shows it, but it only refers to the backend's remedy, as the last does",
        "graphs.of_planned_matmul 2",
    ),
    *because(
        "no cuBLAS. A cuDNN that is from no wheel gets the same command",
        "backend_remedies._of_missing_cublas 3",
        "backend_remedies._of_missing_cublas 4",
        "_backend.require_backend_working",
    ),
]

FOLLOWED_AS_ANOTHER_ROW = because(
    "`doctor` reports the same file as a problem with the pin, with that remedy.",
    "_checkouts.version_of_checkout",
)

NEEDS_A_GPU = because(
    "Only `doctor --gpu` reports it, and only a GPU shows that it is gone.",
    "_cuda.require_runtime",
)

NEVER_REPORTED = [
    *because(
        "Only a command that builds fetches the source, or fills the submodule.",
        "content._no_matching_tag",
        "revisions.fetch_verified",
        "missing_checkout.fill_empty_submodule",
    ),
    *because(
        "It takes threads, a fork or a second import, and the test process has none.",
        "_importing.import_copy",
        "_importing.import_copy 3",
        "_importing.import_copy 4",
        "_importing._prepare_import",
    ),
    *because(
        "The test process runs on Linux, has a real root, and asks for no version.",
        "_session.session_for",
        "_session._read_pin",
        "_session.require_version",
        "_gates._require_backend",
    ),
]

ROWS = [
    *NO_COMMAND_MENDS,
    *FOLLOWED_BY_TEST_BACKENDS,
    *FOLLOWED_AS_ANOTHER_ROW,
    *NEEDS_A_GPU,
    *NEVER_REPORTED,
]
