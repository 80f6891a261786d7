/* How bright a border is. */
#pragma once

/* On the 16-bit scale of the blocks' measures. */
typedef struct {
    int darkest, lightest; /* of the means of its blocks */
    int tolerance;         /* by how much noise lets a pixel differ from those round it */
} BorderShade;
