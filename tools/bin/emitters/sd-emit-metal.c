#include "tools/cli/cli.h"

int main(int argc, char **argv) { return emitter_main(argc, argv, TARGET_METAL); }
