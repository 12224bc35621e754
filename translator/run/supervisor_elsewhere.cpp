// Without Linux's /proc there is no second process, so a command that is killed leaves its temporary folders behind.
// Windows stops its programs with it, and elsewhere they share its Ctrl-C.
#if !defined(__linux__)
#include "run/supervisor.hpp"

#if defined(_WIN32)
#include <windows.h>
#endif

namespace ingot::translator {

void supervise() {
#if defined(_WIN32)
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
  const HANDLE job = CreateJobObjectW(nullptr, nullptr);
  SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
  AssignProcessToJobObject(job, GetCurrentProcess());
#endif
}

void join_supervisor() {}
bool is_supervisor() { return false; }
void run_supervisor() {}

} // namespace ingot::translator
#endif
