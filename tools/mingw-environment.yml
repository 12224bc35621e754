# The compiler that builds the translator for Windows. Debian 12's misreads paths with letters beyond ASCII.
name: ingot-mingw
channels:
  - conda-forge
dependencies:
  - gxx_impl_win-64=15
