#include "codec/tiff/calibration/xml_tree.h"

#include <expat.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 16 << 10, LARGEST_TREE_BYTES = 1 << 30 };

struct XmlAttribute {
    const char *name, *value; /* the value is NULL once it is removed */
    XmlAttribute *next;
};

static bool too_large(Error *error) {
    return FAIL(error, "its XML description is too large: the limit is %d MiB in memory", LARGEST_TREE_BYTES >> 20);
}

static bool add_block(XmlTree *tree, size_t size) {
    tree->total_bytes += size;
    if (tree->total_bytes > LARGEST_TREE_BYTES) return too_large(tree->error);
    if (!buffer_reserve(&tree->blocks, sizeof tree->free_space, tree->error)) return false;
    tree->free_space = allocate_zeroed(1, size, tree->error);
    tree->free_bytes = size;
    return tree->free_space && buffer_append(&tree->blocks, &tree->free_space, sizeof tree->free_space, tree->error);
}

/* Zeroed memory that lasts as long as the tree, or NULL. */
static void *take(XmlTree *tree, size_t size) {
    size = (size_t)round_up((int64_t)size, sizeof(void *));
    if (!tree->failed && size > tree->free_bytes)
        tree->failed = !add_block(tree, (size_t)max64((int64_t)size, BLOCK_BYTES));
    if (tree->failed) return NULL;
    void *memory = tree->free_space;
    tree->free_space += size;
    tree->free_bytes -= size;
    return memory;
}

static char *copy_bytes(XmlTree *tree, const void *bytes, size_t count) {
    char *copy = take(tree, count + 1);
    return copy ? memcpy(copy, bytes, count) : NULL;
}

static char *copy_string(XmlTree *tree, const char *string) {
    return copy_bytes(tree, string, strlen(string));
}

void xml_free(XmlTree *tree) {
    for (size_t i = 0; i < tree->blocks.size / sizeof(char *); i++) free(((char **)tree->blocks.data)[i]);
    buffer_free(&tree->blocks);
    *tree = (XmlTree){0};
}

typedef struct {
    XmlTree *tree;
    XML_Parser expat;
    XmlNode **ends[XML_MOST_LEVELS + 1]; /* where the next node of each open level is to be linked */
    int level;
    Buffer text; /* since the last tag */
    bool stopped;
} Parser;

static void stop(Parser *parser) {
    parser->stopped = true;
    XML_StopParser(parser->expat, XML_FALSE);
}

static XmlNode *append_node(Parser *parser) {
    XmlNode *node = take(parser->tree, sizeof *node);
    if (!node) return NULL;
    node->number = -1;
    *parser->ends[parser->level] = node;
    parser->ends[parser->level] = &node->next;
    return node;
}

static void end_text(Parser *parser) {
    if (!parser->text.size) return;
    XmlNode *node = append_node(parser);
    if (node) node->text = copy_bytes(parser->tree, parser->text.data, parser->text.size);
    parser->text.size = 0;
}

static void copy_attributes(XmlTree *tree, XmlNode *element, const char **pairs) {
    for (XmlAttribute **end = &element->attributes; *pairs; pairs += 2) {
        XmlAttribute *attribute = take(tree, sizeof *attribute);
        if (!attribute) return;
        attribute->name = copy_string(tree, pairs[0]);
        attribute->value = copy_string(tree, pairs[1]);
        *end = attribute;
        end = &attribute->next;
    }
}

static void on_start(void *context, const char *name, const char **attributes) {
    Parser *parser = context;
    end_text(parser);
    XmlNode *element = parser->level < XML_MOST_LEVELS ? append_node(parser) : NULL;
    if (!element) {
        stop(parser);
        return;
    }
    element->name = copy_string(parser->tree, name);
    copy_attributes(parser->tree, element, attributes);
    parser->level++;
    parser->ends[parser->level] = &element->children;
}

/* Expat still reports the end of an empty element at whose start it was stopped. */
static void on_end(void *context, const char *name) {
    (void)name;
    Parser *parser = context;
    if (parser->stopped) return;
    end_text(parser);
    parser->level--;
}

static void on_text(void *context, const char *text, int count) {
    Parser *parser = context;
    if (buffer_append(&parser->text, text, (size_t)count, parser->tree->error)) return;
    parser->tree->failed = true;
    stop(parser);
}

static void on_dtd(void *context, const char *name, const char *system, const char *public, int has_subset) {
    (void)name;
    (void)system;
    (void)public;
    (void)has_subset;
    stop(context);
}

static bool parse_as(XmlTree *tree, const char *text, const char *encoding, Error *error) {
    *tree = (XmlTree){.error = error};
    size_t size = strlen(text);
    if (size > LARGEST_TREE_BYTES / 2) return too_large(error);
    XmlNode *root = NULL;
    Parser parser = {.tree = tree, .expat = XML_ParserCreate(encoding), .ends = {&root}};
    if (!parser.expat) return FAIL(error, "out of memory (XML)");
    XML_SetUserData(parser.expat, &parser);
    XML_SetElementHandler(parser.expat, on_start, on_end);
    XML_SetCharacterDataHandler(parser.expat, on_text);
    XML_SetStartDoctypeDeclHandler(parser.expat, on_dtd);
    if (XML_Parse(parser.expat, text, (int)size, XML_TRUE) == XML_STATUS_OK) tree->root = root;
    bool starved = XML_GetErrorCode(parser.expat) == XML_ERROR_NO_MEMORY;
    XML_ParserFree(parser.expat);
    buffer_free(&parser.text);
    return starved ? FAIL(error, "out of memory (XML)") : !tree->failed;
}

/* Some instruments write Latin-1, such as the µ of a unit, whatever encoding they declare. */
bool xml_parse(XmlTree *tree, const char *text, Error *error) {
    if (!parse_as(tree, text, "UTF-8", error)) return false;
    if (tree->root) return true;
    xml_free(tree);
    return parse_as(tree, text, "ISO-8859-1", error);
}

const char *xml_name(const XmlNode *element) {
    const char *colon = strchr(element->name, ':');
    return colon ? colon + 1 : element->name;
}

bool xml_is_named(const XmlNode *node, const char *name) {
    return node->name && !strcmp(xml_name(node), name);
}

static XmlNode *first_named(XmlNode *node, const char *name) {
    for (; node; node = node->next)
        if (node->name && !node->removed && (!name || xml_is_named(node, name))) return node;
    return NULL;
}

XmlNode *xml_child(const XmlNode *parent, const char *name) {
    return first_named(parent->children, name);
}

XmlNode *xml_next(const XmlNode *node, const char *name) {
    return first_named(node->next, name);
}

const char *xml_text(const XmlNode *element) {
    return element->children && element->children->text ? element->children->text : "";
}

const char *xml_get(const XmlNode *element, const char *name) {
    for (const XmlAttribute *attribute = element->attributes; attribute; attribute = attribute->next)
        if (!strcmp(attribute->name, name)) return attribute->value;
    return NULL;
}

void xml_set(XmlTree *tree, XmlNode *element, const char *name, const char *value) {
    XmlAttribute **place = &element->attributes;
    while (*place && strcmp((*place)->name, name) != 0) place = &(*place)->next;
    if (!*place && value) *place = take(tree, sizeof **place);
    if (!*place) return;
    (*place)->name = name;
    (*place)->value = value ? copy_string(tree, value) : NULL;
}

void xml_set_number(XmlTree *tree, XmlNode *element, const char *name, double value) {
    Decimal decimal = decimal_of(value);
    xml_set(tree, element, name, decimal.digits);
}

XmlNode *xml_insert(XmlTree *tree, XmlNode *parent, XmlNode *before, const char *name) {
    size_t prefix = (size_t)(xml_name(parent) - parent->name);
    char *full_name = take(tree, prefix + strlen(name) + 1);
    XmlNode *element = take(tree, sizeof *element);
    if (!full_name || !element) return NULL;
    memcpy(mempcpy(full_name, parent->name, prefix), name, strlen(name) + 1);
    XmlNode **place = before ? &before->next : &parent->children;
    element->name = full_name;
    element->next = *place;
    *place = element;
    return element;
}

XmlNode *xml_copy_alone(XmlTree *tree, const XmlNode *node) {
    XmlNode *copy = take(tree, sizeof *copy);
    if (!copy) return NULL;
    *copy = (XmlNode){.name = node->name, .text = node->text, .number = node->number};
    XmlAttribute **end = &copy->attributes;
    for (const XmlAttribute *attribute = node->attributes; attribute; attribute = attribute->next) {
        *end = take(tree, sizeof **end);
        if (!*end) return NULL;
        **end = (XmlAttribute){.name = attribute->name, .value = attribute->value};
        end = &(*end)->next;
    }
    return copy;
}

/* A reader would turn the white space of an attribute into blanks, and any carriage return into a line feed. */
static void print_escaped(Printer *printer, const char *text, bool in_attribute) {
    static const char *const ENTITIES[] = {['&'] = "&amp;",  ['<'] = "&lt;",   ['>'] = "&gt;", ['"'] = "&quot;",
                                           ['\r'] = "&#13;", ['\n'] = "&#10;", ['\t'] = "&#9;"};
    for (;;) {
        size_t plain = strcspn(text, in_attribute ? "&<>\r\"\n\t" : "&<>\r");
        print_bytes(printer, text, plain);
        if (!text[plain]) return;
        print_string(printer, ENTITIES[(uint8_t)text[plain]]);
        text += plain + 1;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): XML_MOST_LEVELS bounds it.
static void print_element(Printer *printer, const XmlNode *element) {
    print_string(printer, "<");
    print_string(printer, element->name);
    for (const XmlAttribute *attribute = element->attributes; attribute; attribute = attribute->next) {
        if (!attribute->value) continue;
        print_string(printer, " ");
        print_string(printer, attribute->name);
        print_string(printer, "=\"");
        print_escaped(printer, attribute->value, true);
        print_string(printer, "\"");
    }
    if (!element->children) {
        print_string(printer, "/>");
        return;
    }
    print_string(printer, ">");
    for (const XmlNode *child = element->children; child; child = child->next) {
        if (child->removed) continue;
        if (child->name)
            print_element(printer, child);
        else
            print_escaped(printer, child->text, false);
    }
    print_string(printer, "</");
    print_string(printer, element->name);
    print_string(printer, ">");
}

bool xml_write(const XmlTree *tree, const char *prolog, Buffer *text) {
    Printer printer = {.error = tree->error, .failed = tree->failed};
    print_string(&printer, prolog);
    if (!tree->failed) print_element(&printer, tree->root);
    return printer_finish(&printer, text);
}
