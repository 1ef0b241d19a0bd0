// The store and the load overlap, though their constants lie on either side of 2^31.
//! buffer uint b[256]
//! buffer uint o[64]
//! run k(b, o, uint 0x80000006) global 64 local 64
//! expect o = 171
kernel void k(global uchar *b, global uint *o, uint bias) {
  uint i = (uint)get_global_id(0) * 16u + bias;
  *(global uint *)(b + (i + 0x7ffffffeu)) = 0xab000000u + (uint)get_global_id(0);
  uchar top = b[i + 0x80000001u];
  *(global uint *)(b + (i + 0x7ffffffau)) = 1;
  o[get_global_id(0)] = top;
}
