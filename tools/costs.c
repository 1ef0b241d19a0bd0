// Times the entries of a cost table, in cycles, on an x86-64 processor with AVX-512.
//
//     cc -O2 -march=x86-64-v4 tools/costs.c -o costs && ./costs
//
// Each is the best of many short runs of independent instructions, on data in the first cache. A
// cycle is the time of a 64-bit multiplication that waits for the one before, divided by three.
#include <stdio.h>
#include <time.h>

enum { PASSES = 2000, RUNS = 300 };

static _Alignas(64) int memory[4096], places[16];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

// Defines a function that runs `text` sixteen times in each pass, with \n from 0 to 7.
#define LOOP(name, text)                                                                          \
  static void name(void) {                                                                        \
    long passes = PASSES;                                                                         \
    __asm__ volatile("vmovdqa32 (%2), %%zmm15; vcvtdq2ps %%zmm15, %%zmm14; xor %%eax, %%eax\n"    \
                     ".p2align 6\n1: .irp n,0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7\n" text "\n.endr\n"   \
                     "dec %0; jnz 1b; vzeroupper"                                                 \
                     : "+r"(passes)                                                               \
                     : "r"(memory), "r"(places)                                                   \
                     : "rax", "r8", "k1", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", \
                       "xmm7", "xmm14", "xmm15", "memory", "cc");                                 \
  }

#define VECTOR_LOOPS(r)                                                                         \
  LOOP(integer_##r, "vpaddd %%" #r "15, %%" #r "15, %%" #r "\\n")                               \
  LOOP(real_##r, "vmulps %%" #r "14, %%" #r "14, %%" #r "\\n")                                  \
  LOOP(load_##r, "vmovups 64*\\n(%1), %%" #r "\\n")                                             \
  LOOP(store_##r, "vmovups %%" #r "15, 64*\\n(%1)")                                             \
  LOOP(division_##r, "vdivps %%" #r "14, %%" #r "14, %%" #r "\\n")                              \
  LOOP(gather_##r, "kxnorw %%k0, %%k0, %%k1; vpxor %%xmm\\n, %%xmm\\n, %%xmm\\n\n"              \
                   "vpgatherdd (%1,%%" #r "15,4), %%" #r "\\n%{%%k1%}")                         \
  LOOP(scatter_##r, "kxnorw %%k0, %%k0, %%k1; vpscatterdd %%" #r "15, (%1,%%" #r "15,4)%{%%k1%}")

LOOP(three_cycles, "imul %%r8, %%r8")
LOOP(scalar, "lea 1(%0), %%r8")
LOOP(scalar_load, "mov 64*\\n(%1), %%r8d")
LOOP(scalar_store, "mov %%eax, 4*\\n(%1)")
LOOP(branch, "test %%eax, %%eax; jnz 1b")
LOOP(atomic, "lock addl %%eax, 64*\\n(%1)")
VECTOR_LOOPS(ymm)
VECTOR_LOOPS(zmm)

static double seconds(void (*loop)(void)) {
  double started = now();
  loop();
  return now() - started;
}

// The clock is read in turn with the loop, since wide vectors lower it.
static void show(const char *name, void (*loop)(void), int lanes) {
  double own = 1, clock = 1;
  for (int run = 0; run < RUNS; run++) {
    double time = seconds(loop), three = seconds(three_cycles);
    own = time < own ? time : own;
    clock = run >= RUNS / 2 && three < clock ? three : clock;
  }
  printf("%-14s %6.2f%s\n", name, 3 * own / clock / lanes, lanes > 1 ? " a lane" : "");
}

#define SHOW(loop, lanes) show(#loop, loop, lanes)
#define SHOW_VECTORS(r, lanes)                                                       \
  SHOW(integer_##r, 1), SHOW(real_##r, 1), SHOW(load_##r, 1), SHOW(store_##r, 1),    \
      SHOW(division_##r, 1), SHOW(gather_##r, lanes), SHOW(scatter_##r, lanes)

int main(void) {
  for (int lane = 0; lane < 16; lane++) places[lane] = 1 + 83 * lane;
  SHOW(scalar, 1), SHOW(scalar_load, 1), SHOW(scalar_store, 1), SHOW(branch, 1), SHOW(atomic, 1);
  SHOW_VECTORS(ymm, 8), SHOW_VECTORS(zmm, 16);
}
