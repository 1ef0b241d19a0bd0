"""One module for each real program. `programs.work` says what such a module holds."""
