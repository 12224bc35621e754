// Cleans up after a command that starts programs and makes temporary folders, however it ends.
#pragma once

namespace ingot::translator {

/// Returns in a new process, which goes on with the work. The original one passes signals on to it, and ends as it
/// does, once every program that it started has stopped and every TemporaryFolder is gone. No other thread may be
/// running.
void supervise();

} // namespace ingot::translator
