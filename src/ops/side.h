/* The four sides of a picture. */
#pragma once

typedef enum { SIDE_TOP, SIDE_BOTTOM, SIDE_LEFT, SIDE_RIGHT, SIDES } Side;
