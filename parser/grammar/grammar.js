// The outline of an MLIR file: statements, labels, aliases, regions and comments.
//
// The grammar is total. Every byte string parses without an ERROR node, so an
// incremental parse never depends on tree-sitter's error recovery and always
// equals a fresh one. All tokens come from src/scanner.c. The text inside a
// token is read by dmalens_parser.reader, which also reports what is wrong.
export default grammar({
  name: "dma_mlir",

  externals: ($) => [
    $.statement, // an op without regions, or several that share a line
    $.head, // an op's text before its first region
    $.link, // between two regions; may be empty
    $.tail, // after the last region; may be empty
    $.label,
    $.alias,
    $.comment,
    $.separator,
    $.resources,
    $._open,
    $._close,
    $.missing_close, // empty, at a separator or the end of the file
    $.stray_close,
  ],

  extras: () => [/[ \t\r\n\f\v]/],

  rules: {
    source_file: ($) => repeat(choice($._item, $.separator, $.stray_close)),

    _item: ($) =>
      choice($.statement, $.compound, $.label, $.alias, $.comment, $.resources),

    // Begins and ends with a token, so that tree-sitter can reuse it whole.
    compound: ($) => seq($.head, $.region, repeat(seq($.link, $.region)), $.tail),

    region: ($) => seq($._open, repeat($._item), choice($._close, $.missing_close)),
  },
});
