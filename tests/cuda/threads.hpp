// Runs a block's threads as coroutines, each as far as its next barrier.
//
// Odd blocks schedule their threads in reverse order, so a missing barrier shows as a wrong result.
#pragma once

#include <setjmp.h>
#include <ucontext.h>

#include <array>
#include <cstddef>

extern "C" {
struct Index {
  unsigned x;
};
Index threadIdx, blockIdx, gridDim;
unsigned char *shared_memory;
}

namespace threads {

constexpr unsigned MAX_COUNT = 1024;
enum YieldReason { BARRIER = 1, END = 2 };

struct Thread {
  bool is_started;
  jmp_buf resume_point;
  alignas(64) std::array<char, 32 * 1024 + 64> stack;
};

inline std::array<Thread, MAX_COUNT> pool;
inline jmp_buf scheduler;
inline void (*kernel)(void *);
inline void *argument;

[[gnu::noinline]] inline void yield(YieldReason reason) {
  if (_setjmp(pool[threadIdx.x].resume_point) == 0) {
    _longjmp(scheduler, reason);
  }
}

inline void run_kernel_loop() {
  for (;;) {
    kernel(argument);
    yield(END);
  }
}

// Only a thread's first start needs a context; a jump is far cheaper.
[[gnu::noinline]] inline YieldReason resume() {
  switch (_setjmp(scheduler)) {
  case BARRIER:
    return BARRIER;
  case END:
    return END;
  default:
    break;
  }
  Thread &thread = pool[threadIdx.x];
  if (thread.is_started) {
    _longjmp(thread.resume_point, 1);
  }
  static ucontext_t context;
  thread.is_started = true;
  getcontext(&context);
  context.uc_stack = {thread.stack.data(), 0, thread.stack.size()};
  makecontext(&context, run_kernel_loop, 0);
  setcontext(&context);
  return END;
}

// False if some threads end while others wait at a barrier.
inline bool run_block(unsigned count) {
  for (;;) {
    unsigned finished_count = 0;
    for (unsigned index = 0; index < count; ++index) {
      threadIdx.x = blockIdx.x % 2 == 0 ? index : count - 1 - index;
      finished_count += resume() == END ? 1 : 0;
    }
    if (finished_count > 0) {
      return finished_count == count;
    }
  }
}

} // namespace threads

extern "C" void __syncthreads() { threads::yield(threads::BARRIER); }
