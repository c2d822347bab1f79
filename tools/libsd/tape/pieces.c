// Views that do not overlap, in order of address. A splay tree finds them, since a tape keeps coming back to the few
// that its last steps have used, and adds new ones anywhere.
#include "tools/libsd/tape/tape.h"

enum { BEFORE, AFTER, WITHIN };

// Where an address lies, as seen from the piece.
static int side_of(const Piece *piece, uintptr_t origin, uint64_t address) {
    if (origin != piece->origin)
        return origin > piece->origin ? AFTER : BEFORE;
    if (address - piece->view.start < piece->view.size)
        return WITHIN;
    return address > piece->view.start ? AFTER : BEFORE;
}

// Returns the new root: the piece that holds the address, or else one next to it.
static Piece *splay(Piece *root, uintptr_t origin, uint64_t address) {
    Piece *passed[2] = {NULL, NULL}, **ends[2] = {&passed[BEFORE], &passed[AFTER]};
    for (int side; (side = side_of(root, origin, address)) != WITHIN && root->children[side];) {
        Piece *child = root->children[side];
        if (side_of(child, origin, address) == side) {
            root->children[side] = child->children[!side];
            child->children[!side] = root;
            root = child;
            if (!root->children[side])
                break;
        }
        *ends[!side] = root;
        ends[!side] = &root->children[side];
        root = root->children[side];
    }
    for (int side = BEFORE; side <= AFTER; side++) {
        *ends[side] = root->children[side];
        root->children[side] = passed[side];
    }
    return root;
}

static Piece **recent_at(Pieces *list, uint64_t address) {
    return &list->recent[address * 0x9e3779b97f4a7c15U >> (64 - RECENT_PIECE_BITS)];
}

void *first_piece_from(Pieces *list, SdView view) {
    uintptr_t origin = view_origin(view);
    Piece **recent = recent_at(list, view.start ^ origin);
    if (*recent && (*recent)->view.start == view.start && (*recent)->origin == origin)
        return *recent;
    if (!list->root)
        return NULL;
    Piece *root = list->root = splay(list->root, origin, view.start);
    if (root->view.start == view.start && root->origin == origin)
        *recent = root;
    return side_of(root, origin, view.start) == AFTER ? root->next : root;
}

void insert_piece(Pieces *list, Piece *piece) {
    *piece = (Piece){piece->view, .origin = view_origin(piece->view)};
    if (list->root) {
        Piece *near = splay(list->root, piece->origin, piece->view.start);
        int side = side_of(near, piece->origin, piece->view.start) == AFTER ? AFTER : BEFORE;
        piece->children[side] = near->children[side];
        piece->children[!side] = near;
        near->children[side] = NULL;
        piece->previous = side == AFTER ? near : near->previous;
        piece->next = side == AFTER ? near->next : near;
    }
    *(piece->previous ? &piece->previous->next : &list->first) = piece;
    if (piece->next)
        piece->next->previous = piece;
    list->root = *recent_at(list, piece->view.start ^ piece->origin) = piece;
}

void delete_piece(Pieces *list, Piece *piece) {
    splay(list->root, piece->origin, piece->view.start);
    list->root = piece->children[AFTER];
    if (piece->children[BEFORE]) {
        list->root = splay(piece->children[BEFORE], piece->origin, piece->view.start);
        list->root->children[AFTER] = piece->children[AFTER];
    }
    *(piece->previous ? &piece->previous->next : &list->first) = piece->next;
    if (piece->next)
        piece->next->previous = piece->previous;
    Piece **recent = recent_at(list, piece->view.start ^ piece->origin);
    if (*recent == piece)
        *recent = NULL;
    scratch_free(piece);
}

void delete_pieces(Pieces *list) {
    for (Piece *piece = list->first, *next; piece; piece = next) {
        next = piece->next;
        scratch_free(piece);
    }
    *list = (Pieces){0};
}
