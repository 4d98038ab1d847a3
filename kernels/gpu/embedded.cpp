// The GPU kernels' PTX, as a C string.
asm(".pushsection .rodata\n"
    ".globl xferbench_ptx\n"
    "xferbench_ptx:\n"
    ".incbin \"" XFERBENCH_PTX
    "\"\n"
    ".byte 0\n"
    ".popsection\n");
