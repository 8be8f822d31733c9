"""Finding and reading files: on a disk, in a commit or in memory."""
