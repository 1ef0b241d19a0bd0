// The functions of the C library that Clang's `__builtin_memcmp` and its kin call.

int memcmp(const uchar *a, const uchar *b, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        if (a[i] != b[i]) return a[i] - b[i];
    }
    return 0;
}

int bcmp(const uchar *a, const uchar *b, size_t bytes) { return memcmp(a, b, bytes); }

int strcmp(const uchar *a, const uchar *b) {
    while (*a && *a == *b) a++, b++;
    return *a - *b;
}

size_t strlen(const char *text) {
    size_t length = 0;
    while (text[length]) length++;
    return length;
}
