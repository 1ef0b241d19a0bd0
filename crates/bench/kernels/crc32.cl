// The checksum of one record per work-item, a byte at a time.
__kernel void crc32(__global const unsigned char* records, unsigned int record_bytes,
                    __constant unsigned int* table, __global unsigned int* checksums)
{
  __global const unsigned char* p = records + get_global_id(0) * record_bytes;
  unsigned int crc = 0xFFFFFFFFu;
  for (unsigned int n = record_bytes; n != 0; n--)
    crc = table[(crc ^ *p++) & 0xFF] ^ (crc >> 8);
  checksums[get_global_id(0)] = ~crc;
}
