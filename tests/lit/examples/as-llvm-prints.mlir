// The docs' examples print exactly as LLVM prints them.
// REQUIRES: llvm
// RUN: mlir-opt-22 %examples/matmul.mlir > %t
// RUN: padopt %examples/matmul.mlir | diff %t -
// RUN: mlir-opt-22 %examples/plain-matmul.mlir > %t
// RUN: padopt %examples/plain-matmul.mlir | diff %t -
