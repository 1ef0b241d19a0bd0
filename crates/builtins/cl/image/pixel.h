// Reading and writing one pixel, which `pixel.cl` defines.
#pragma once
#include "image.h"

// These take a place within the image. A pixel that is not `inside` reads as the border colour.
OVERLOAD float4 __read_pixel(float4 kind, Image image, int x, int y, int z, bool inside);
OVERLOAD uint4 __read_pixel(uint4 kind, Image image, int x, int y, int z, bool inside);
OVERLOAD void __write_pixel(Image image, int x, int y, int z, float4 colour);
OVERLOAD void __write_pixel(Image image, int x, int y, int z, uint4 colour);

// The same in the row that starts `row` bytes into the image.
OVERLOAD float4 __read_in_row(float4 kind, Image image, ulong row, int x, bool inside);
OVERLOAD uint4 __read_in_row(uint4 kind, Image image, ulong row, int x, bool inside);
OVERLOAD void __write_in_row(Image image, ulong row, int x, float4 colour);
OVERLOAD void __write_in_row(Image image, ulong row, int x, uint4 colour);

// The same for the formats of `packed.cl`, which have no integer colours.
OVERLOAD float4 __read_packed(Image image, ulong row, int x, bool inside);
OVERLOAD void __write_packed(Image image, ulong row, int x, float4 colour);
