/* indexer/segment/postings_format.h: the terms part of a field.
 *
 *     is text (u32) | documents with a term (u32) | tokens (u64) | mean length (f32) | entries size (u32)
 *     | lists size (u32) | dictionary | for each dictionary block, its offset in the entries (u32)
 *     | entries | lists | positions
 *
 * What is in [brackets] is there for text alone. A block of entries is varints:
 *
 *     offset in the lists | [offset in the positions] | then for each term, either
 *         0 | document | [position]                      if it occurs once, or
 *         document count | list size | [positions size]
 *
 * A list is its blocks of POSTINGS_BLOCK documents, preceded, if there are several, by skip data:
 *
 *     each block's last document (u32) | each block's offset (u32) | [each block's offset in the
 *     term's positions (u32) | each block's impacts | the term's impacts]
 *
 * Impacts (see postings.h) are a frequency (u8), a norm (u8) and the upper half of a float (u16). A block is
 *
 *     width (u8) | packed gaps, less 1       or       BLOCK_AS_BITS | word count (u8) | bitmap words
 *     [width (u8) | packed frequencies, less 1]
 *
 * where the first word is the one that holds the document after the previous block's last. A block's
 * positions are a width (u8) and all of them packed. They are not gaps: a first position is about as
 * wide as any, and this way one document's are read in place.
 */
#pragma once

enum { POSTINGS_BLOCK = 128, BLOCK_AS_BITS = 255, IMPACTS_BYTES = 4 };
