/* Linked into a host in any language, it sets the floating-point environment that FP_ENVIRONMENT names
 * before `main`. It fails the process if that environment has changed at exit. */
#define _GNU_SOURCE
#include <fenv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

enum { TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };

static int is_selected(const char *name) {
  const char *selected = getenv("FP_ENVIRONMENT");
  return selected != NULL && strcmp(selected, name) == 0;
}

static int get_rounding_mode(void) {
  if (is_selected("upward") || is_selected("downward")) {
    return is_selected("upward") ? FE_UPWARD : FE_DOWNWARD;
  }
  return is_selected("toward-zero") ? FE_TOWARDZERO : FE_TONEAREST;
}

/* On x86-64, <fenv.h> reads the x87 control word, but arithmetic obeys MXCSR. */
static unsigned get_sse_modes(void) {
#ifdef __x86_64__
  /* gfortran sets the trap masks itself, after the constructor. */
  return _mm_getcsr() & (is_selected("traps") ? 0xffc0U : 0xe040U);
#else
  return 0;
#endif
}

static unsigned initial_sse_modes;

__attribute__((constructor)) static void set_environment(void) {
  fesetround(get_rounding_mode());
  if (is_selected("traps")) {
    feenableexcept(TRAPS);
  }
#ifdef __x86_64__
  if (is_selected("flush-to-zero")) {
    _mm_setcsr(_mm_getcsr() | 0x8040U);
  }
#endif
  initial_sse_modes = get_sse_modes();
}

__attribute__((destructor)) static void check_environment(void) {
  if (fegetround() != get_rounding_mode() || get_sse_modes() != initial_sse_modes) {
    _exit(3);
  }
}
