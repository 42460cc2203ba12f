// Cuts MLIR text into the coarse tokens of grammar.js.
//
// Where an op ends depends on its dialect, which this file does not know. It
// cuts only before a line that can be nothing but a new statement. Joining too
// much is safe, because the op reader splits a token that holds several ops.
// The scanner keeps no state between tokens, so any subtree can be reused.
#include <string.h>

#include "tree_sitter/parser.h"

enum Token {
  STATEMENT, HEAD, LINK, TAIL, LABEL, ALIAS, COMMENT, SEPARATOR, RESOURCES,
  OPEN, CLOSE, MISSING_CLOSE, STRAY_CLOSE,
};

// How far a statement has come: `%a, %b` `=` `name ...`.
enum Phase { RESULTS, NAME, BODY };

typedef struct {
  TSLexer *lexer;
  enum Phase phase;
  unsigned brackets;  // open ( and [
  unsigned braces;    // open { that began no region
  unsigned angles;    // open `name<` on this line
  int32_t last;       // the last character that was neither blank nor comment
  bool line_start;    // nothing but blanks since the last line break
  bool unmarked;      // text was taken since the token's end was last marked
} Scan;

static inline int32_t peek(Scan *s) { return s->lexer->lookahead; }
static inline bool at_end(Scan *s) { return peek(s) == 0 && s->lexer->eof(s->lexer); }
static inline void step(Scan *s) { s->lexer->advance(s->lexer, false); }
static inline bool is_break(int32_t c) { return c == '\n' || c == '\r'; }
static inline bool is_space(int32_t c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }
static inline bool is_digit(int32_t c) { return c >= '0' && c <= '9'; }
static inline bool is_letter(int32_t c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
static inline bool is_word(int32_t c) { return is_letter(c) || is_digit(c) || c == '.' || c == '$'; }
static inline bool is_any(int32_t c, const char *set) { return c > 0 && c < 128 && strchr(set, c); }
static inline bool at_line_end(Scan *s) { return is_break(peek(s)) || at_end(s); }

static inline void take(Scan *s) {
  s->last = peek(s);
  s->line_start = false;
  s->unmarked = true;
  step(s);
}

static void mark(Scan *s) {
  if (s->unmarked) s->lexer->mark_end(s->lexer);
  s->unmarked = false;
}

static void skip_spaces(Scan *s) {
  while (is_space(peek(s))) step(s);
}

static void skip_blanks(Scan *s) {
  for (; is_space(peek(s)) || is_break(peek(s)); step(s)) s->line_start |= is_break(peek(s));
}

// Called after `//`; reads to the end of the line. A longer rule of dashes, or
// one with a title, is decoration and separates nothing.
static bool comment_is_separator(Scan *s) {
  const char *rest = " -----";
  for (; *rest && peek(s) == *rest; rest++) step(s);
  skip_spaces(s);
  bool separator = !*rest && (at_line_end(s) || peek(s) == '/');
  while (!at_line_end(s)) step(s);
  return separator;
}

// Skips blanks and comments. False at a separator.
static bool skip_trivia(Scan *s) {
  for (skip_blanks(s); peek(s) == '/'; skip_blanks(s)) {
    step(s);
    if (peek(s) != '/') break;
    step(s);
    if (comment_is_separator(s)) return false;
  }
  return true;
}

// An unclosed string ends with its line.
static void take_string(Scan *s) {
  take(s);
  while (!at_line_end(s) && peek(s) != '"') {
    if (peek(s) == '\\') step(s);
    if (!at_line_end(s)) step(s);
  }
  if (peek(s) == '"') step(s);
}

static void take_sigil_name(Scan *s) {
  take(s);
  while (is_word(peek(s)) || peek(s) == '-') take(s);
}

// Takes a word. True if it has a dialect prefix or is an op that needs none.
static bool take_op_name(Scan *s) {
  char word[8] = {0};
  bool dotted = false;
  for (size_t n = 0; is_word(peek(s)); take(s)) {
    dotted |= peek(s) == '.';
    if (n < sizeof word - 1) word[n++] = (char)peek(s);
  }
  return dotted || !strcmp(word, "return") || !strcmp(word, "module") || !strcmp(word, "func") ||
         !strcmp(word, "call");
}

// Takes `%a, %b:2`. True if `=` follows.
static bool take_results(Scan *s) {
  while (peek(s) == '%') {
    take_sigil_name(s);
    skip_spaces(s);
    if (peek(s) == ':') {
      take(s);
      skip_spaces(s);
      while (is_digit(peek(s))) take(s);
      skip_spaces(s);
    }
    if (peek(s) != ',') return peek(s) == '=';
    take(s);
    skip_blanks(s);
  }
  return false;
}

static bool begins_op_with_results(Scan *s) {
  if (!take_results(s)) return false;
  take(s);
  skip_spaces(s);
  bool nested = s->brackets || s->braces;
  if (is_letter(peek(s))) return take_op_name(s) || !nested;
  return peek(s) == '"' || (at_line_end(s) && !nested);
}

static bool begins_op(Scan *s) {
  bool may_be_key = s->braces && (s->last == '{' || s->last == ',');
  if (!take_op_name(s)) return false;
  skip_spaces(s);
  if (may_be_key && (peek(s) == '}' || at_line_end(s))) return false;
  return !is_any(peek(s), "=,)>]");
}

// `^a(%x: i32):` is a label; without the colon it is a successor.
static bool begins_label(Scan *s) {
  take_sigil_name(s);
  skip_spaces(s);
  if (peek(s) == '(') {
    unsigned depth = 0;
    do {
      if (at_end(s) || is_any(peek(s), "={}^/")) return true;
      depth += (peek(s) == '(') - (peek(s) == ')');
      take(s);
    } while (depth);
    skip_spaces(s);
  }
  return peek(s) == ':';
}

// Whether the line begins a new statement. If not, what was looked at is taken.
static bool begins_statement(Scan *s) {
  int32_t c = peek(s);
  if (c == '%') return !(s->phase == RESULTS && s->last == ',') && begins_op_with_results(s);
  if (c == '^') return begins_label(s);
  if ((c == '#' || c == '!') && s->last != ':' && !s->brackets && !s->braces) {
    take_sigil_name(s);
    skip_spaces(s);
    return peek(s) == '=';
  }
  if (s->phase == NAME) return false;
  if (c == '"') {
    take_string(s);
    return peek(s) == '(';
  }
  return is_letter(c) && begins_op(s);
}

// Called after `{`. Dictionaries and operand lists stay in the text. So do `{}`
// and `{ word }`, which only the op's declaration can tell from a dictionary.
static bool brace_opens_region(Scan *s) {
  if (!skip_trivia(s)) return true;
  bool own_line = s->line_start;
  int32_t c = peek(s);
  if (c == '%') return take_results(s) || (own_line && !s->brackets && skip_trivia(s) && peek(s) != '}');
  if (c == '"') {
    take_string(s);
    if (!skip_trivia(s)) return true;
    return peek(s) == '(' || (own_line && !is_any(peek(s), "=,}\""));
  }
  if (!is_letter(c)) return c == '^' || at_end(s) || (own_line && c != '}');
  bool op_name = take_op_name(s);
  if (!skip_trivia(s)) return true;
  if (is_any(peek(s), "=,}")) return false;
  return op_name || own_line || is_any(peek(s), "%@^");
}

// Reads an op's inline text. True if it stopped before a region.
static bool scan_text(Scan *s, bool label) {
  for (;;) {
    int32_t c = peek(s);
    if (is_space(c)) {
      step(s);
    } else if (is_break(c)) {
      mark(s);
      skip_blanks(s);
      s->angles = 0;
    } else if (at_end(s) || (c == '}' && !s->braces)) {
      break;
    } else if (c == '/' && !(s->angles && s->last == ':')) {  // `<http://...>` has no comment
      mark(s);
      step(s);
      if (peek(s) != '/') {
        s->unmarked = true;
        continue;
      }
      step(s);
      if (comment_is_separator(s)) return false;
    } else if (s->line_start) {
      mark(s);
      if (begins_statement(s)) return false;
      if (!s->unmarked) s->line_start = false;
    } else if (c == '{') {
      s->lexer->mark_end(s->lexer);
      take(s);
      if (peek(s) == '-') {
        step(s);
        if (peek(s) == '#') return false;
      } else {
        skip_spaces(s);
        if ((!s->angles || at_line_end(s)) && brace_opens_region(s)) return true;
      }
      s->braces++;
    } else if (c == '"') {
      s->phase = BODY;
      take_string(s);
    } else {
      if (s->phase != BODY) s->phase = s->phase == NAME ? BODY : c == '=' ? NAME : RESULTS;
      if (c == '(' || c == '[') s->brackets++;
      if ((c == ')' || c == ']') && s->brackets) s->brackets--;
      if (c == '}') s->braces--;
      bool opens_angle = c == '<' && is_word(s->last);
      if (c == '>' && s->last != '-' && s->angles) s->angles--;
      take(s);
      if (opens_angle && peek(s) != '=') s->angles++;  // not the `<=` of a set
      if (label && c == ':' && !s->brackets) break;
    }
  }
  mark(s);
  return false;
}

// Called after `{-#`. An unclosed block ends at the next separator.
static void scan_resources(Scan *s) {
  int32_t before = 0;
  while (!at_end(s)) {
    int32_t c = peek(s);
    if (c == '/') {
      mark(s);
      if (!skip_trivia(s)) return;
    } else if (c == '"') {
      take_string(s);
    } else {
      bool closing = c == '}' && s->last == '-' && before == '#';
      before = s->last;
      take(s);
      if (closing) break;
    }
  }
  mark(s);
}

static enum Token scan_brace(Scan *s) {
  take(s);
  if (peek(s) == '-') {
    take(s);
    if (peek(s) == '#') {
      scan_resources(s);
      return RESOURCES;
    }
  } else if (brace_opens_region(s)) {
    return HEAD;
  }
  s->braces = 1;
  return scan_text(s, false) ? HEAD : STATEMENT;
}

static enum Token scan_item(Scan *s, bool in_region) {
  int32_t c = peek(s);
  s->lexer->mark_end(s->lexer);
  if (at_end(s)) return MISSING_CLOSE;
  if (c == '{') return scan_brace(s);
  if (c == '}') {
    take(s);
    mark(s);
    return in_region ? CLOSE : STRAY_CLOSE;
  }
  if (c == '/') {
    take(s);
    if (peek(s) == '/') {
      step(s);
      bool separator = comment_is_separator(s);
      if (separator && in_region) return MISSING_CLOSE;
      mark(s);
      return separator ? SEPARATOR : COMMENT;
    }
  }
  s->phase = c == '%' ? RESULTS : BODY;
  if (scan_text(s, c == '^')) return HEAD;
  return c == '^' ? LABEL : c == '#' || c == '!' ? ALIAS : STATEMENT;
}

bool tree_sitter_dma_mlir_external_scanner_scan(void *payload, TSLexer *lexer, const bool *valid) {
  Scan s = {.lexer = lexer, .phase = BODY, .last = '}'};
  if (valid[TAIL]) {
    lexer->mark_end(lexer);
    lexer->result_symbol = scan_text(&s, false) ? LINK : TAIL;
    return true;
  }
  while (is_space(peek(&s)) || is_break(peek(&s))) lexer->advance(lexer, true);
  if (valid[OPEN]) {
    step(&s);
    lexer->result_symbol = OPEN;
    return true;
  }
  lexer->result_symbol = scan_item(&s, valid[CLOSE]);
  return valid[lexer->result_symbol];
}

void *tree_sitter_dma_mlir_external_scanner_create(void) { return NULL; }
void tree_sitter_dma_mlir_external_scanner_destroy(void *payload) {}
unsigned tree_sitter_dma_mlir_external_scanner_serialize(void *payload, char *buffer) { return 0; }
void tree_sitter_dma_mlir_external_scanner_deserialize(void *payload, const char *buffer, unsigned length) {}
