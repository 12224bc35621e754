// The names that the C library has taken, as glibc declares them for C++.
#include "emit/api/names.hpp"

namespace ingot::translator {
namespace {

constexpr std::string_view global_names =
    " a64l abort abs accept access acct adjtime alarm aligned_alloc alloca arc4random arc4random_buf"
    " arc4random_uniform asctime asctime_r asprintf assert at_quick_exit atexit atof atoi atol atoll basename bcmp"
    " bcopy bind bind_textdomain_codeset bindtextdomain brk bsearch btowc bzero calloc canonicalize_file_name chdir"
    " chmod chown chroot clearenv clearerr clearerr_unlocked clock clock_adjtime clock_getcpuclockid clock_getres"
    " clock_gettime clock_nanosleep clock_settime clone close close_range closefrom confstr connect copy_file_range"
    " creat creat64 crypt ctermid ctime ctime_r cuserid daddl daemon daylight dcgettext dcngettext ddivl dfmal"
    " dgettext difftime dirname div dmull dngettext dprintf drand48 drand48_data drand48_r dsqrtl dsubl dup dup2 dup3"
    " duplocale dysize eaccess ecvt ecvt_r encrypt endusershell environ erand48 erand48_r euidaccess execl execle"
    " execlp execv execve execveat execvp execvpe exit explicit_bzero f_owner_ex faccessat fallocate fallocate64"
    " fchdir fchmod fchmodat fchown fchownat fclose fcloseall fcntl fcntl64 fcvt fcvt_r fd_mask fd_set fdatasync"
    " fdopen feclearexcept fedisableexcept feenableexcept fegetenv fegetexcept fegetexceptflag fegetmode fegetround"
    " feholdexcept feof feof_unlocked feraiseexcept ferror ferror_unlocked fesetenv fesetexcept fesetexceptflag"
    " fesetmode fesetround fetestexcept fetestexceptflag feupdateenv fexecve fflush fflush_unlocked ffs ffsl ffsll"
    " fgetc fgetc_unlocked fgetpos fgetpos64 fgets fgets_unlocked fgetwc fgetwc_unlocked fgetws fgetws_unlocked"
    " file_handle fileno fileno_unlocked flock flock64 flockfile fmemopen fopen fopen64 fopencookie fork fpathconf"
    " fpclassify fprintf fputc fputc_unlocked fputs fputs_unlocked fputwc fputwc_unlocked fputws fputws_unlocked"
    " fread fread_unlocked free freelocale freopen freopen64 fscanf fseek fseeko fseeko64 fsetpos fsetpos64 fstat"
    " fstat64 fstatat fstatat64 fsync ftell ftello ftello64 ftruncate ftruncate64 ftrylockfile funlockfile futimens"
    " futimes futimesat fwide fwprintf fwrite fwrite_unlocked fwscanf gcvt get_current_dir_name getc getc_unlocked"
    " getchar getchar_unlocked getcpu getcwd getdate getdate_err getdate_r getdelim getdomainname getdtablesize"
    " getegid getentropy getenv geteuid getgid getgroups gethostid gethostname getitimer getline getloadavg getlogin"
    " getlogin_r getopt getpagesize getpass getpgid getpgrp getpid getppid getpt getresgid getresuid gets getsid"
    " getsubopt gettext gettid gettimeofday getuid getumask getusershell getw getwc getwc_unlocked getwchar"
    " getwchar_unlocked getwd gmtime gmtime_r grantpt group_member gsignal imaxabs imaxdiv index initstate"
    " initstate_r ioctl iovec isalnum isalnum_l isalpha isalpha_l isascii isatty isblank isblank_l iscanonical"
    " iscntrl iscntrl_l isctype isdigit isdigit_l iseqsig isfinite isgraph isgraph_l isgreater isgreaterequal isless"
    " islessequal islessgreater islower islower_l isnormal isprint isprint_l ispunct ispunct_l issignaling isspace"
    " isspace_l isunordered isupper isupper_l iswalnum iswalnum_l iswalpha iswalpha_l iswblank iswblank_l iswcntrl"
    " iswcntrl_l iswctype iswctype_l iswdigit iswdigit_l iswgraph iswgraph_l iswlower iswlower_l iswprint iswprint_l"
    " iswpunct iswpunct_l iswspace iswspace_l iswupper iswupper_l iswxdigit iswxdigit_l isxdigit isxdigit_l iszero"
    " itimerspec itimerval jmp_buf jrand48 jrand48_r kill killpg l64a labs lchmod lchown lcong48 lcong48_r lconv ldiv"
    " lerp lgamma_r lgammaf128_r lgammaf32_r lgammaf32x_r lgammaf64_r lgammaf64x_r lgammaf_r lgammal_r link linkat"
    " listen llabs lldiv localeconv localtime localtime_r lockf lockf64 longjmp lrand48 lrand48_r lseek lseek64 lstat"
    " lstat64 lutimes madvise malloc mblen mbrlen mbrtowc mbsinit mbsnrtowcs mbsrtowcs mbstowcs mbtowc memccpy memchr"
    " memcmp memcpy memfd_create memfrob memmem memmove mempcpy memrchr memset mincore mkdir mkdirat mkdtemp mkfifo"
    " mkfifoat mknod mknodat mkostemp mkostemp64 mkostemps mkostemps64 mkstemp mkstemp64 mkstemps mkstemps64 mktemp"
    " mktime mlock mlock2 mlockall mmap mmap64 mprotect mrand48 mrand48_r mremap msync munlock munlockall munmap"
    " name_to_handle_at nanosleep newlocale ngettext nice nrand48 nrand48_r obstack obstack_printf obstack_vprintf"
    " offsetof on_exit open open64 open_by_handle_at open_memstream open_wmemstream openat openat64 optarg opterr"
    " optind optopt pathconf pause pclose perror pipe pipe2 pkey_alloc pkey_free pkey_get pkey_mprotect pkey_set poll"
    " popen posix_fadvise posix_fadvise64 posix_fallocate posix_fallocate64 posix_madvise posix_memalign posix_openpt"
    " pread pread64 printf process_madvise process_mrelease profil program_invocation_name"
    " program_invocation_short_name pselect psiginfo psignal ptsname ptsname_r putc putc_unlocked putchar"
    " putchar_unlocked putenv puts putw putwc putwc_unlocked putwchar putwchar_unlocked pwrite pwrite64 qecvt qecvt_r"
    " qfcvt qfcvt_r qgcvt qsort qsort_r quick_exit raise rand rand_r random random_data random_r rawmemchr read"
    " readahead readlink readlinkat realloc reallocarray realpath reboot recv remap_file_pages remove rename renameat"
    " renameat2 revoke rewind rindex rmdir rpmatch sbrk scanf sched_get_priority_max sched_get_priority_min"
    " sched_getaffinity sched_getcpu sched_getparam sched_getscheduler sched_param sched_rr_get_interval"
    " sched_setaffinity sched_setparam sched_setscheduler sched_yield secure_getenv seed48 seed48_r select"
    " sem_clockwait sem_close sem_destroy sem_getvalue sem_init sem_open sem_post sem_timedwait sem_trywait"
    " sem_unlink sem_wait send setbuf setbuffer setdomainname setegid setenv seteuid setgid sethostid sethostname"
    " setitimer setjmp setlinebuf setlocale setlogin setns setpgid setpgrp setregid setresgid setresuid setreuid"
    " setsid setstate setstate_r settimeofday setuid setusershell setvbuf shm_open shm_unlink shutdown sigabbrev_np"
    " sigaction sigaddset sigaltstack sigandset sigblock sigcontext sigdelset sigdescr_np sigemptyset sigevent"
    " sigfillset siggetmask sighold sigignore siginterrupt sigisemptyset sigismember sigjmp_buf siglongjmp signal"
    " signbit signgam sigorset sigpause sigpending sigprocmask sigqueue sigrelse sigreturn sigset sigsetmask sigstack"
    " sigsuspend sigtimedwait sigval sigwait sigwaitinfo sleep snprintf socket sprintf srand srand48 srand48_r"
    " srandom srandom_r sscanf ssignal stat stat64 statx statx_timestamp stpcpy stpncpy strcasecmp strcasecmp_l"
    " strcasestr strcat strchr strchrnul strcmp strcoll strcoll_l strcpy strcspn strdup strerror strerror_l"
    " strerror_r strerrordesc_np strerrorname_np strfromd strfromf strfromf128 strfromf32 strfromf32x strfromf64"
    " strfromf64x strfroml strfry strftime strftime_l strlen strncasecmp strncasecmp_l strncat strncmp strncpy"
    " strndup strnlen strpbrk strptime strptime_l strrchr strsep strsignal strspn strstr strtod strtod_l strtof"
    " strtof128 strtof128_l strtof32 strtof32_l strtof32x strtof32x_l strtof64 strtof64_l strtof64x strtof64x_l"
    " strtof_l strtoimax strtok strtok_r strtol strtol_l strtold strtold_l strtoll strtoll_l strtoq strtoul strtoul_l"
    " strtoull strtoull_l strtoumax strtouq strverscmp strxfrm strxfrm_l swab swprintf swscanf symlink symlinkat sync"
    " sync_file_range syncfs syscall sysconf syslog system sysv_signal tcgetpgrp tcsetpgrp tee tempnam textdomain"
    " tgkill time timegm timelocal timer_create timer_delete timer_getoverrun timer_gettime timer_settime times"
    " timespec timespec_get timespec_getres timeval timex timezone tm tmpfile tmpfile64 tmpnam tmpnam_r toascii"
    " tolower tolower_l toupper toupper_l towctrans towctrans_l towlower towlower_l towupper towupper_l truncate"
    " truncate64 ttyname ttyname_r ttyslot tzname tzset u_char u_int u_long u_short ualarm uint ulong umask ungetc"
    " ungetwc unlink unlinkat unlockpt unsetenv unshare uselocale ushort usleep utimensat utimes va_list valloc"
    " vasprintf vdprintf vfork vfprintf vfscanf vfwprintf vfwscanf vhangup vmsplice vprintf vscanf vsnprintf vsprintf"
    " vsscanf vswprintf vswscanf vwprintf vwscanf wait wcpcpy wcpncpy wcrtomb wcscasecmp wcscasecmp_l wcscat wcschr"
    " wcschrnul wcscmp wcscoll wcscoll_l wcscpy wcscspn wcsdup wcsftime wcsftime_l wcslen wcsncasecmp wcsncasecmp_l"
    " wcsncat wcsncmp wcsncpy wcsnlen wcsnrtombs wcspbrk wcsrchr wcsrtombs wcsspn wcsstr wcstod wcstod_l wcstof"
    " wcstof128 wcstof128_l wcstof32 wcstof32_l wcstof32x wcstof32x_l wcstof64 wcstof64_l wcstof64x wcstof64x_l"
    " wcstof_l wcstoimax wcstok wcstol wcstol_l wcstold wcstold_l wcstoll wcstoll_l wcstombs wcstoq wcstoul wcstoul_l"
    " wcstoull wcstoull_l wcstoumax wcstouq wcswcs wcswidth wcsxfrm wcsxfrm_l wctob wctomb wctrans wctrans_l wctype"
    " wctype_l wcwidth wmemchr wmemcmp wmemcpy wmemmove wmempcpy wmemset wprintf write wscanf ";

/// These also exist with a suffix for each floating-point type.
constexpr std::string_view math_names =
    " acos acosh asin asinh atan atan2 atanh canonicalize cbrt ceil copysign cos cosh drem erf erfc exp exp10 exp2"
    " expm1 f32add f32div f32fma f32mul f32sqrt f32sub f32xadd f32xdiv f32xfma f32xmul f32xsqrt f32xsub f64add f64div"
    " f64fma f64mul f64sqrt f64sub f64xadd f64xdiv f64xfma f64xmul f64xsqrt f64xsub fabs fadd fdim fdiv ffma finite"
    " floor fma fmax fmaximum fmaximum_mag fmaximum_mag_num fmaximum_num fmaxmag fmin fminimum fminimum_mag"
    " fminimum_mag_num fminimum_num fminmag fmod fmul frexp fromfp fromfpx fsqrt fsub gamma getpayload hypot ilogb"
    " isinf isnan j0 j1 jn ldexp lgamma llogb llrint llround log log10 log1p log2 logb lrint lround modf nan"
    " nearbyint nextafter nextdown nexttoward nextup pow remainder remquo rint round roundeven scalb scalbln scalbn"
    " setpayload setpayloadsig significand sin sincos sinh sqrt tan tanh tgamma totalorder totalordermag trunc"
    " ufromfp ufromfpx y0 y1 yn ";

/// ISO C's, the most used of POSIX's, and those that the C and C++ libraries include in turn.
constexpr std::string_view header_names =
    " alloca arm_acle arm_bf16 arm_fp16 arm_mve arm_mve_types arm_neon arm_sve assert complex cpuid ctype cxxabi"
    " dirent dlfcn endian errno fcntl features fenv float getopt grp iconv ieeefp inttypes iso646 langinfo libgen"
    " libintl limits locale malloc math memory mm_malloc netdb newlib omp picolibc poll pthread pwd reent sched"
    " semaphore setjmp signal stdalign stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib"
    " stdnoreturn string strings syscall syslimits syslog termios tgmath threads time uchar unistd unwind utime wchar"
    " wctype windows xlocale ";

} // namespace

bool is_library_name(const std::string& word) {
  for (const std::string_view suffix : {"", "f", "l", "f32", "f32x", "f64", "f64x", "f128"}) {
    if (word.ends_with(suffix) && lists(math_names, word.substr(0, word.size() - suffix.size()))) return true;
  }
  return lists(global_names, word) || word.ends_with("_t") || word.starts_with("pthread_");
}

bool is_system_header(const std::string& stem) { return lists(header_names, stem) || stem.ends_with("intrin"); }

} // namespace ingot::translator
