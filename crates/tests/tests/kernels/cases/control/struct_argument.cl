// Each work-item changes its own copy of a struct that is passed by value.
//! buffer long out[4]
//! run test(char 100, long 1 20 300 4000, out) global 4
//! expect out = 4422 4441 4721 8421
typedef struct {
    char small;
    long large[3];
} Record;

kernel void test(char first, Record record, global long *out) {
    int i = get_global_id(0);
    if (i == 0) record.small *= 2;
    else record.large[i - 1] *= 2;
    out[i] = first + record.small + record.large[0] + record.large[1] + record.large[2];
}
