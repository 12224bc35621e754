"""Chat, transcription and speech beside their peers. It runs in the environment of bench/generative.txt."""

# This loads the environment's own C++ library, before a peer loads the system's older one under the same name.
import sqlite3  # noqa: F401
