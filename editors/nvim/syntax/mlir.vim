" Neovim has no syntax for MLIR. The server's semantic tokens refine this one.
if exists('b:current_syntax')
  finish
endif

syntax match mlirNumber /\<\%(0x\x\+\|\d\+\%(\.\d*\%([eE][-+]\=\d\+\)\=\)\=\)/
syntax match mlirType /\%(\<\|\%([0-9?*\]]x\)\@2<=\)\%([su]\=i\d\+\|[bt]\=f\d\+\w*\|index\)\>/
syntax match mlirType /\<\%(memref\|tensor\|vector\|complex\|tuple\)\ze</
syntax match mlirType /!\h[[:alnum:]_$.]*/
syntax match mlirOp /\<\h\w*\%(\.\w\+\)\+/
syntax match mlirKeyword /\<\%(module\|return\|attributes\|private\|loc\|to\|step\|iter_args\|else\|do\)\>/
syntax keyword mlirBoolean true false
syntax match mlirValue /%[[:alnum:]_$.-]\+\%(#\d\+\)\=/
syntax match mlirSymbol /[@#]\h[[:alnum:]_$.]*/
syntax match mlirBlock /\^[[:alnum:]_$.-]\+/
syntax region mlirString start=/"/ skip=/\\./ end=/"\|$/
syntax match mlirComment "//.*" contains=@Spell

highlight default link mlirNumber Number
highlight default link mlirType Type
highlight default link mlirOp Function
highlight default link mlirKeyword Keyword
highlight default link mlirBoolean Boolean
highlight default link mlirValue Identifier
highlight default link mlirSymbol Constant
highlight default link mlirBlock Label
highlight default link mlirString String
highlight default link mlirComment Comment

let b:current_syntax = 'mlir'
