//! What random kernels are made of. Any choice from these tables is defined and free of races.
//!
//! In a template, `$(a b c)` is one of the words and `$(1..9)` one of the numbers, and:
//!
//! | | |
//! | --- | --- |
//! | `$e` `$c` `$i` | a `uint`, a condition, an index into `in` |
//! | `$u` | a `uint` that is the same in the whole work-group |
//! | `$0` `$1` | an earlier one of those again |
//! | `$n` `$l` `$f` `$x` | the statement's loop counter, its label, a helper, a way out |
//! | `$B` `$L` `$S` `$G` | a block: plain, of a loop, of a `switch`, that may `goto` the label |
//! | `$W` `$A` | a block in which `tile` is written: each item's own word, or atomically |
//!
//! A work-item writes only its own elements of the output buffers, and `counters` only with
//! operations that commute. `tile` is read-only outside `$W` and `$A`, which barriers enclose.
//! Floating-point operations are the correctly rounded ones, and their values stay finite.

/// A launch has at most 768 items, and no id with its offset passes 800.
pub const INPUT_WORDS: usize = 8192;

pub const PARAMETERS: &str = "const global uint *in, global uint *words, global uchar *bytes, \
    global ulong *longs, global uint4 *quads, global uint *counters, int n";

pub const PRELUDE: &str = "\
#pragma OPENCL FP_CONTRACT OFF
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define PASS in, words, bytes, longs, quads, counters, n, tile
typedef struct { uchar a; ulong b; short c[3]; uint2 d; } Record;
";

/// `u*` and `k*` are assigned only uniform values, and only where the whole group runs together.
/// The loop counters `i*` and `k*` stay within 0 to 8. `n` is within 1 to 800.
pub const VARIABLES: &[(&str, &str)] = &[
    ("x", "const int x = get_global_id(0);"),
    ("y", "const int y = get_global_id(1);"),
    ("id", "const int id = get_global_linear_id();"),
    ("lid", "const int lid = get_local_linear_id();"),
    ("size", "const int size = get_local_size(0) * get_local_size(1) * get_local_size(2);"),
    ("h", "uint h = 1;"),
    ("spill", "uint spill;"),
    ("u0", "uint u0 = n;"),
    ("u1", "uint u1 = get_group_id(0);"),
    ("v0", "uint v0 = get_global_id(0);"),
    ("v1", "uint v1 = in[get_global_linear_id()];"),
    ("v2", "uint v2 = 5;"),
    ("v3", "uint v3 = get_local_id(0) * 3;"),
    ("k0", "int k0 = 0;"),
    ("k1", "int k1 = 0;"),
    ("k2", "int k2 = 0;"),
    ("i0", "int i0 = 0;"),
    ("i1", "int i1 = 0;"),
    ("i2", "int i2 = 0;"),
    ("b0", "bool b0 = get_global_id(0) & 1;"),
    ("c0", "char c0 = get_global_id(0) * 7;"),
    ("s0", "ushort s0 = 65530 + get_local_id(0);"),
    ("l0", "ulong l0 = get_global_id(0) << 30;"),
    ("f0", "float f0 = get_local_id(0);"),
    ("d0", "double d0 = 0.5;"),
    ("q0", "uint4 q0 = (uint4)(1, get_global_id(0), 3, n);"),
    ("t0", "float3 t0 = (float3)(1, get_local_id(0), -2);"),
    ("w0", "uchar8 w0 = (uchar)get_global_id(0);"),
    ("r0", "Record r0 = {1, get_global_id(0), {2, 3, 4}, (uint2)(5, 6)};"),
    ("r1", "Record r1[3] = {{9}};"),
    ("a0", "uint a0[8] = {1, 2, get_global_id(0), 4};"),
    ("a1", "uint a1[37] = {3, 1, 4, 1, 5};"),
    ("a2", "uchar a2[3][5] = {{1}, {2, 3}};"),
    ("g", "const global uint *g = in + get_global_id(0);"),
    ("p", "uint spare = 2; private uint *p = &spare;"),
];

/// Every variable's value, as a `uint`.
#[rustfmt::skip]
pub const READS: &[&str] = &[
    "v0", "v1", "v2", "v3", "h", "u0", "u1", "(uint)b0", "(uint)c0", "(uint)s0", "(*p)", "g[0]",
    "(uint)$(i0 i1 i2)", "(uint)(l0 >> $(0 17 32))", "(uint)(int)(f0 * 8)", "(uint)(long)(d0 * 64)",
    "q0.$(x y z w)", "(q0.x + q0.y * 3 + q0.z * 5 + q0.w * 7)", "(uint)(int)t0.$(x y z)",
    "as_uint(w0.$(lo hi even odd))", "(uint)r0.$(a b c[0] c[2] d.y)", "a0[$(0..8)]", "a1[$(0..37)]",
    "(uint)r1[$(0..3)].$(a b c[1] d.x)", "(uint)a2[$(0..3)][$(0..5)]",
];

#[rustfmt::skip]
pub const UNIFORM_LEAVES: &[&str] = &[
    "$(0..9)u", "$(0..9)u", "$(0..300)u", "$(0x7fffffff 0x80000000 0xffffffff 0x9e3779b9 0xffff)u",
    "u0", "u1", "(uint)n", "(uint)$(k0 k1 k2)", "(uint)get_group_id($(0..3))", "get_work_dim()",
    "(uint)get_$(local_size global_size num_groups global_offset enqueued_local_size)($(0..4))",
];

#[rustfmt::skip]
pub const VARYING_LEAVES: &[&str] = &[
    "v$(0..4)", "v$(0..4)", "v$(0..4)", "(uint)$(x y id lid)", "(uint)$(x y id lid)",
    "(uint)get_$(global local)_id($(0..3))",
];

/// These are uniform if their operands are.
#[rustfmt::skip]
pub const VALUES: &[&str] = &[
    "($e $(+ - * ^ & |) $e)", "($e $(+ - * ^) $e)", "($e $(+ - *) $(1..9)u)", "($e $(<< >>) $e)",
    "($e $(<< >>) $(1..32))", "(uint)((int)$e >> $e)", "(~$e)", "($c ? $e : $e)", "(uint)$c",
    "($e $(/ %) ($e | 1))", "($e $(/ %) $(1..20)u)", "($e $(/ %) ($u % 50 + 1))", "($e $(/ %) n)",
    "($e ? $e $(/ %) $0 : 3)", "(uint)((int)$e $(/ %) ((int)($e & 255) - 300))",
    "(uint)(((ulong)$e << 20) $(/ %) ((ulong)$e * 3 + 1))", "(uint)((ulong)$e * $e >> 24)",
    "(uint)((char)$e $(/ %) ((short)$e | 1))", "(uint)($(char uchar short ushort))$e",
    "$(min max rotate mul_hi add_sat sub_sat hadd abs_diff)($e, $e)", "$(clz popcount)($e)",
    "(uint)$(min max)((int)$e, (int)$e)", "(uint)convert_$(char uchar short)_sat((int)$e)",
    "(uint)((float)$e * 0.25f)", "in[$u % 8192]", "in[$e $(% &) 8191]", "($e < 8192 ? in[$0] : 9)",
];

#[rustfmt::skip]
pub const VARYING_VALUES: &[&str] = &[
    "in[$i]", "in[$i]", "in[$i]", "(uint)((const global $(uchar char ushort short) *)in)[$i]",
    "(uint)(((const global ulong *)in)[$i / 2] >> 16)", "vload$(2 3 4)(0, in + $i).$(x y)",
    "((const global uint4 *)in)[$(x id)].$(x y z w)", "vload3($(x id), in).$(x y z)",
    "((const global Record *)in)[id].d.x", "g[$(0..4)]", "a0[$e & 7]", "a0[$u & 7]", "a1[$e % 37]",
    "a1[$(i0 i1 k0) + $(0..9)]", "(uint)a2[$u % 3][$e % 5]", "(uint)r1[$e % 3].c[$e % 3]",
    "q0[$e & 3]", "words[ITEMS + id]", "(uint)bytes[id]", "quads[id].$(x y z w)",
    "vload2(0, words + 6 * ITEMS + id * 3 + $(0 1)).$(x y)", "vload2(id, words + 2 * ITEMS).$(x y)",
];

#[rustfmt::skip]
pub const TILE_VALUES: &[&str] = &[
    "tile[lid]", "tile[size - 1 - lid]", "tile[(lid + $(1..9)) % size]", "tile[$e % size]",
    "tile[$u % size]", "tile[max(lid - $(1..5), 0)]", "tile[lid / 2]",
    "((lid ^ 4) < size ? tile[lid ^ 4] : 0)",
    "(lid >= ($u & 7) ? tile[lid - ($0 & 7)] : 0)",
];

#[rustfmt::skip]
pub const CONDITIONS: &[&str] = &[
    "($e $(< > <= >= !=) $e)", "((int)$e $(< > <= >=) (int)$e)", "(($e & $(1 2 3 4 8 16)) == 0)",
    "($e % $(2..7) $(== != <) 1)", "($c $(&& || & | ^) $c)", "(!$c)",
];

#[rustfmt::skip]
pub const VARYING_CONDITIONS: &[&str] = &[
    "($(x y id lid) $(< < <= > >= == !=) $(n n size/2 0 1 7 16 33))", "($(x lid) < (int)($u % 40))",
    "(get_$(global local)_id($(0 0 1 2)) $(< >= ==) $u % 24)", "(x + $(1..5) < n && y > 0)",
    "($(x lid) * 2 + 1 < n)", "((uint)(x - $(1..9)) < $u % 64)", "(n - x > $(0..9))", "b0",
    "(f0 $(< >) t0.y)", "(l0 > (ulong)$e << 20)", "$(any all)(q0 > $e)",
];

/// Each is within 0 to 8,100.
#[rustfmt::skip]
pub const INDICES: &[&str] = &[
    "($(x id lid) + $(0..20))", "($(x id) * $(2..9) + $(0..4))", "(y * (n & 7) + x)",
    "(get_global_id(0) + $(0..9))", "((uint)$(x id) + ($u & 255))", "(900 - $(x id))",
    "(n + 800 - $(x id))", "(4000 - $(x id) * $(2..5))", "clamp($(x id) + $(-9..9), 0, n - 1)",
    "max(x - $(1..9), 0)", "min(x + $(1..9), n)", "(($(x id) + $(0..40)) % n)",
    "(($(x id) + $u) & $(7 15 63 255 4095))", "(uchar)(x + $(200..256))", "($(x id) $(/ >>) $(1..5))",
    "((char)(x + $(90..128)) + 128)", "(((uint)x + 0xfffffff0u + $(0..9)) % 4096)",
    "((long)(int)((uint)x + 0x7ffffff8u) % 2048 + 2048)", "($(x id) ^ $(1 2 5 16))",
    "($(i0 i1 k0 k1) * n + $(x id))", "($(x id) * 8 + $(i0 i1 k0 k1))", "($e % 8000)",
];

#[rustfmt::skip]
pub const ASSIGNMENTS: &[&str] = &[
    "v$(0..4) = $e;", "v$(0..4) = $e;", "v$(0..4) $(+ - ^ *)= $e;", "v$(0..4) += $e;",
    "h = h * 31 + $e;", "h = h * 31 + $e;", "b0 = $c;", "c0 = $e;", "s0 $(+ ^ -)= $e;",
    "l0 = l0 * $(1..9) + $e;", "l0 $(+ ^)= (long)(int)$e << $(0..33);",
    "f0 = f0 * 0.5f + (float)($e & 1023);", "f0 = fmin(fabs(f0 * t0.x), 500.0f) - ($e & 63);",
    "d0 = d0 / ($e % 7 + 2) + sqrt((double)$e) - f0;", "q0 = q0.$(yzwx wzyx xxzz) + $e;",
    "q0.$(x y z w) = $e;", "q0.$(xy wy lo odd) ^= (uint2)($e, $e);", "q0[$e & 3] = $e;",
    "q0 = q0 > $e ? q0 >> 1 : vload4(0, in + $i);", "q0 += ((const global uint4 *)in)[id];",
    "q0 = shuffle(q0, q0 + $e);", "t0 = t0.zxy * 0.5f + convert_float3(q0.xyz & 255);",
    "w0 = w0.s12345670 + as_uchar8((uint2)($e, $e));", "w0 = as_uchar8(l0) ^ w0;",
    "r0.$(a b c[0] c[2] d.y) = $e;", "r0.c[$e % 3] = $e;", "r1[$e % 3] = r0;", "r0 = r1[$e % 3];",
    "r0 = ((const global Record *)in)[$(x id)];", "a0[$e & 7] $(= +=) $e;", "a0[$u & 7] = $e;",
    "a0[$(0..8)] = $e;", "a1[$e % 37] $(= ^=) $e;", "a1[$(i0 i1 k0) + $(0..9)] = $e;",
    "a2[$e % 3][$u % 5] = $e;", "((private uchar *)a0)[$e & 31] = $e;", "vstore4(q0, $e & 1, a0);",
    "g = in + $i;", "g = $c ? in + $i : g;", "p = $c ? &v$(1..4) : &a0[$e & 7];", "*p += $e;",
    "*($c ? (generic uint *)&v2 : (generic uint *)&words[ITEMS + id]) += $e;",
];

#[rustfmt::skip]
pub const STORES: &[&str] = &[
    "words[ITEMS + id] $(= += ^=) $e;", "words[ITEMS + id] $(= += ^=) $e;",
    "words[2 * ITEMS + 2 * id + $(0 1)] = $e;", "words[2 * ITEMS + 2 * id + ($e & 1)] += $e;",
    "words[5 * ITEMS - 1 - id] $(= +=) $e;", "words[5 * ITEMS + (id + n) % ITEMS] = $e;",
    "vstore3(q0.xyz + $e, id, words + 6 * ITEMS);", "words[6 * ITEMS + id * 3 + $u % 3] = $e;",
    "bytes[id] $(= +=) $e;", "bytes[2 * ITEMS - 1 - id] = $e;", "longs[id] $(= +=) l0 + $e;",
    "words[6 * ITEMS + id * 3 + $(0..3)] = $e;", "q0.xyz ^= vload3(id, words + 6 * ITEMS);",
    "quads[id] $(= +=) q0;", "quads[id].$(x y z w) = $e;",
    "if (lid == 0) words[ITEMS + id] += $u;", "atomic_$(add sub)(counters + $u % 8, $e);",
    "atomic_add(counters + $e % 8, $e);", "atomic_$(inc dec)(counters + $(0..8));",
    "atomic_max(counters + 8 + $e % 8, $e);", "atomic_xor(counters + 16 + $u % 8, $e);",
    "atomic_min((global int *)counters + 24 + $u % 8, (int)$e);",
    "atomic_or(counters + 32 + $e % 8, 1u << $e);", "atom_add((global ulong *)counters + 21, l0);",
    "atomic_add(counters + 41, rotate(atomic_inc(counters + 40) * 77, 29u));",
    "v$(0..4) = atomic_$(add xchg max and)(words + ITEMS + id, $e);",
    "v$(0..4) = atomic_cmpxchg(words + ITEMS + id, $e & 7, $e);",
];

pub const OWN_TILE_STORES: &[&str] = &["tile[lid] $(= += ^=) $e;"];

#[rustfmt::skip]
pub const ATOMIC_TILE_STORES: &[&str] =
    &["atomic_add(tile + $e % size, $e);", "atomic_sub(tile + $u % size, $e);", "atomic_inc(tile);"];

#[rustfmt::skip]
pub const CALLS: &[&str] =
    &["v$(0..4) = $f(PASS, $e, $u, $(p &v1 &v2 a0+3), r0);", "h += $f(PASS, $e, $u, a1 + $e % 37, r0);"];

pub const EXITS: &[&str] = &["if ($c) $x"];

/// Their conditions are uniform if their blocks are to hold barriers.
#[rustfmt::skip]
pub const CONTROL: &[&str] = &[
    "if ($c) $B", "if ($c) $B", "if ($c) $B else $B", "if ($c) $B else if ($c) $B else $B",
    "for ($n = 0; $n < $(2..6); $n++) $L", "for ($n = 0; $n < (int)($e % $(3..8)); $n++) $L",
    "for ($n = $e & 7; $n > 0; $n -= min($n, $(1..4))) $L", "$n = 0;\nwhile ($c && $n++ < 4) $L",
    "$n = 0;\ndo $L while (++$n < 5 && $c);",
    "switch ($e % 6) {\ncase 0: $S break;\ncase 1:\ncase 4: $S\ncase 2: $S break;\ndefault: $S\n}",
    "switch ($e & 15) {\ncase 3: $S\ncase 9: $S\n}", "$G\nend$l:;",
    "$n = 0;\nagain$l: $B\nif (++$n < 4 && $c) goto again$l;",
    "$n = 0;\nouter$l: $B\nif ($n > 4 || $c) goto end$l;\n\
     inner$l: $B\nif (++$n < 6 && $c) goto inner$l;\ngoto outer$l;\nend$l:;",
    "$n = 0;\nif ($c) goto second$l;\nfirst$l: $B\nsecond$l: $B\nif (++$n < 4 && $c) goto first$l;",
    "$n = 0;\nif ($c) goto right$l;\nleft$l: $B\nif (++$n > 3) goto end$l;\nif ($c) goto left$l;\n\
     right$l: $G\nif (++$n < 5 && $c) goto left$l;\nend$l:;",
];

/// For where the whole work-group runs together.
#[rustfmt::skip]
pub const TOGETHER: &[&str] = &[
    "BARRIER;", "BARRIER;", "u$(0 1) $(= += ^=) $u;", "u$(0 1) = u0 * 5 + $u;",
];

#[rustfmt::skip]
pub const PHASES: &[&str] = &[
    "BARRIER;\n$W\nBARRIER;", "BARRIER;\n$A\nBARRIER;",
    "spill = $e;\nBARRIER;\ntile[size - 1 - lid] = spill;\nBARRIER;",
    "BARRIER;\nfor (int s = $(64 16 4); s > 0; s >>= 1) {\n\
     if (lid < s && lid + s < size) tile[lid] += tile[lid + s];\nBARRIER;\n}",
    "for (int s = 1; s < size; s *= 2) {\nspill = lid >= s ? tile[lid - s] : 0;\nBARRIER;\n\
     tile[lid] += spill;\nBARRIER;\n}",
    "BARRIER;\nfor (int j = lid; j < size; j += size) tile[j] = in[j + $u % 99];\nBARRIER;",
    "spill = $u % 99;\nBARRIER;\n{\nevent_t copy = async_work_group_copy(tile, in + spill, size, 0);\n\
     wait_group_events(1, &copy);\n}",
];

#[rustfmt::skip]
pub const COLLECTIVES: &[&str] = &[
    "v$(0..4) = sub_group_$(reduce scan_inclusive scan_exclusive)_$(add min max)($e);",
    "l0 += sub_group_$(reduce scan_inclusive)_$(add max)((long)l0 >> 12);",
    "f0 = sub_group_reduce_$(min max)(f0);", "v$(0..4) = sub_group_$(any all)($c) != 0;",
    "v$(0..4) = sub_group_broadcast($e, $u % get_sub_group_size());",
    "v$(0..4) = sub_group_shuffle($e, $e % get_sub_group_size());", "v2 = sub_group_ballot($c).x;",
    "v$(0..4) += get_sub_group_$(id local_id size)() + get_num_sub_groups();",
    "if ($c) v$(0..4) = sub_group_non_uniform_$(reduce scan_exclusive)_$(add xor max)(v1);",
    "if (get_sub_group_id() & 1) v$(0..4) = sub_group_scan_inclusive_add($e);",
    "u$(0 1) = work_group_reduce_$(add min max)($e);", "u1 = work_group_$(any all)($c) != 0;",
    "v$(0..4) = work_group_scan_$(inclusive exclusive)_$(add max)($e);",
    "u0 = work_group_broadcast($e, $u % get_local_size(0), 0, 0);",
];
