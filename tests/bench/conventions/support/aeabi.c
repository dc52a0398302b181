/* What Arm's compilers expect of the C library beyond the standard's names. */
#ifdef __ARM_EABI__
#include "subject.h"
#include "system.h"

#define WITH_ALIGNED_FORMS(name, parameters, call) \
  void __aeabi_##name parameters { call; } \
  void __aeabi_##name##4 parameters { call; } \
  void __aeabi_##name##8 parameters { call; }

WITH_ALIGNED_FORMS(memcpy, (void *to, const void *from, word count), memcpy(to, from, count))
WITH_ALIGNED_FORMS(memmove, (void *to, const void *from, word count), memmove(to, from, count))
WITH_ALIGNED_FORMS(memset, (void *to, word count, int byte), memset(to, byte, count))
WITH_ALIGNED_FORMS(memclr, (void *to, word count), memset(to, 0, count))

/* Unwind tables name these, and libgcc's would bring in more of the library. Nothing unwinds. */
void __aeabi_unwind_cpp_pr0(void) {}
void __aeabi_unwind_cpp_pr1(void) {}
#endif
