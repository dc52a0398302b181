/* What differs between the ports of Linux. */
#if defined __mips__
enum { WRITE = 4004, EXIT = 4001, SIGALTSTACK = 4206, SIGACTION = 4194 };
enum { BRK = 4045, MPROTECT = 4125, SIGBUS = 10, SIGNAL_SET_BYTES = 16 };
struct signal_stack { word start, size, flags; };
struct signal_action { word flags, handler, rest[5]; };
#else
#if defined __arm__
enum { WRITE = 4, EXIT = 1, SIGALTSTACK = 186, SIGACTION = 174, BRK = 45, MPROTECT = 125 };
#else
enum { WRITE = 64, EXIT = 93, SIGALTSTACK = 132, SIGACTION = 134, BRK = 214, MPROTECT = 226 };
#endif
enum { SIGBUS = 7, SIGNAL_SET_BYTES = 8 };
struct signal_stack { word start, flags, size; };
struct signal_action { word handler, flags, rest[3]; };
#endif
