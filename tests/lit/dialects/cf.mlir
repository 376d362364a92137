// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect

func.func @branches(%c: i1, %k: i32, %x: f32) {
  cf.assert %c, "must \"hold\"" {tag}
  %p = ub.poison : f32
  %q = ub.poison {tag} <#ub.poison> : tensor<?xi8>
  cf.cond_br %c, ^a, ^b(%x, %k : f32, i32)
^a:
  cf.br ^b(%p, %k : f32, i32) {tag}
^b(%y: f32, %z: i32):
  cf.cond_br %c weights([3, 1]), ^b(%y, %z : f32, i32), ^c {tag}
^c:
  cf.switch %k : i32, [default: ^d, -1: ^b(%x, %k : f32, i32), 7: ^a] {tag}
^d:
  cf.switch %k : i32, [default: ^b(%x, %k : f32, i32)]
^e:
  cf.br ^f
^f:
  ub.unreachable
}
