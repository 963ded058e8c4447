/* Hides VNNI, bfloat16, AMX and AVX-512 from a process, so that every library picks its AVX2 code.
 *
 *     cc -shared -fPIC -o /tmp/older.so benchmarks/older_processor.c
 *     LD_PRELOAD=/tmp/older.so python -m benchmarks.tables --dry-run speed.against_peers
 *
 * onnxruntime has no setting for this. Linux can make the CPUID instruction fault, if /proc/cpuinfo
 * lists `cpuid_fault`, and the handler then answers in its place.
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { EXTENDED_FEATURES = 7 };
static const unsigned char CPUID[] = {0x0f, 0xa2};

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *fault, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (fault->si_code != SI_KERNEL || memcmp((void *)registers[REG_RIP], CPUID, sizeof CPUID)) {
        signal(number, SIG_DFL); /* a real crash, which now repeats */
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == EXTENDED_FEATURES) {
        /* Everything that came after AVX2 and BMI is listed in this leaf. */
        b &= subleaf ? 0 : bit_AVX2 | bit_BMI | bit_BMI2;
        a = c = d = 0;
    }
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += sizeof CPUID;
}

__attribute__((constructor)) static void start(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
    if (allow_cpuid(0)) {
        perror("This processor can't hide its features");
        exit(1);
    }
}
