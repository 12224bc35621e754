// Cleans up after a command that starts programs and makes temporary folders, however it ends.
//
// A killed process can do nothing, so the supervisor is another one: a child that runs the same program. Its standard
// input is a pipe, which brings the paths of the folders and closes when the command ends.
#pragma once

namespace ingot::translator {

/// Starts the supervisor. When this process ends, that stops every program that was started from here on, and removes
/// every TemporaryFolder. Unless this process crashes or gets SIGKILL, it waits for that. Call it on the main thread.
void supervise();

/// For a worker: its folders go to the supervisor of the command that started it.
void join_supervisor();

/// Whether supervise() started this process. main() then calls run_supervisor(), and nothing else.
bool is_supervisor();
void run_supervisor();

} // namespace ingot::translator
