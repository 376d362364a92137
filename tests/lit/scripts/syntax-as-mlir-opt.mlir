// REQUIRES: llvm
// RUN: mlir-opt-22 %S/syntax.mlir > %t
// RUN: padopt %S/syntax.mlir | diff - %t
// RUN: mlir-opt-22 %S/syntax.mlir --mlir-print-op-generic > %t
// RUN: padopt %S/syntax.mlir --mlir-print-op-generic | diff - %t
// RUN: padopt %S/older-spellings.mlir > %t
// RUN: mlir-opt-22 %t | diff - %t
