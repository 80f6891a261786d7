/* An XML document as a tree that can be edited and written again. Comments are left out. */
#pragma once

#include "codec/tiff/calibration/printer.h"

enum { XML_MOST_LEVELS = 100 };

typedef struct XmlAttribute XmlAttribute;

typedef struct XmlNode {
    const char *name; /* with any prefix; NULL for text */
    const char *text;
    XmlAttribute *attributes;
    struct XmlNode *children, *next;
    int number;   /* for the caller to set; xml_parse gives -1 */
    bool removed; /* set this to leave the node out of all that follows */
} XmlNode;

/* After an edit has failed for lack of memory, others do nothing, and xml_write fails. */
typedef struct {
    XmlNode *root;
    Buffer blocks; /* an array of pointers to the memory that holds the tree */
    char *free_space;
    size_t free_bytes, total_bytes;
    Error *error;
    bool failed;
} XmlTree;

/* Leaves `root` NULL if the text is not well-formed, is nested too deeply, or has a DTD, whose entities could multiply
 * it. Release with xml_free either way. */
bool xml_parse(XmlTree *tree, const char *text, Error *error);
void xml_free(XmlTree *tree);

/* The name of an element without its prefix. */
const char *xml_name(const XmlNode *element);

/* Whether the node is an element of this name, whatever its prefix. */
bool xml_is_named(const XmlNode *node, const char *name);

/* The first child, or the next sibling, that is an element of this name, or of any for NULL. */
XmlNode *xml_child(const XmlNode *parent, const char *name);
XmlNode *xml_next(const XmlNode *node, const char *name);

/* The text that an element starts with, or "". */
const char *xml_text(const XmlNode *element);

/* An attribute's value, or NULL. */
const char *xml_get(const XmlNode *element, const char *name);

/* Copies the value, but not the name. A NULL value removes the attribute. */
void xml_set(XmlTree *tree, XmlNode *element, const char *name, const char *value);
void xml_set_number(XmlTree *tree, XmlNode *element, const char *name, double value);

/* Adds an element with its parent's prefix after the child `before`, or first for NULL. NULL after a failure. */
XmlNode *xml_insert(XmlTree *tree, XmlNode *parent, XmlNode *before, const char *name);

/* Copies a node without its children, for the caller to link. It shares its strings with the node, whose tree must
 * outlast this one. NULL after a failure. */
XmlNode *xml_copy_alone(XmlTree *tree, const XmlNode *node);

/* Gives `prolog` and the root in UTF-8, and a NUL. The caller frees the text, after a failure too. */
bool xml_write(const XmlTree *tree, const char *prolog, Buffer *text);
