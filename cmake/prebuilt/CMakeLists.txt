# Stands in for the project when ./dev makes a wheel: it installs the build that is there, and compiles nothing.
cmake_minimum_required(VERSION 3.25)
project(prebuilt LANGUAGES NONE)
install(SCRIPT ${INGOT_BUILD}/cmake_install.cmake)
