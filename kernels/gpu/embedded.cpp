// The GPU kernels' PTX, as C strings.
#define XFERBENCH_EMBED(name)                    \
  asm(".pushsection .rodata\n"                   \
      ".globl xferbench_" name                   \
      "_ptx\n"                                   \
      "xferbench_" name                          \
      "_ptx:\n"                                  \
      ".incbin \"" XFERBENCH_PTX_FOLDER "/" name \
      ".ptx\"\n"                                 \
      ".byte 0\n"                                \
      ".popsection\n")

XFERBENCH_EMBED("oldest");
XFERBENCH_EMBED("sm_80");
