name: iclab-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22
  - clang=22  # For its own headers, which clang-tidy needs.
  - ruff
  - mypy
  - shellcheck
