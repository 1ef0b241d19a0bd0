// Reading and writing one pixel, which `pixel.cl` defines.
#pragma once
#include "image.h"

// These take a place within the image. A pixel that is not `inside` reads as the border colour.
OVERLOAD float4 __read_pixel(float4 kind, Image image, int x, int y, int z, bool inside);
OVERLOAD uint4 __read_pixel(uint4 kind, Image image, int x, int y, int z, bool inside);
OVERLOAD void __write_pixel(Image image, int x, int y, int z, float4 colour);
OVERLOAD void __write_pixel(Image image, int x, int y, int z, uint4 colour);
