local user = require('user')

vim.cmd.edit('missing_token.mlir')
user.await_codes({ 'await-without-token' })

vim.cmd('syntax on')
local function group(line, text)
  return vim.fn.synIDattr(vim.fn.synID(line, vim.fn.getline(line):find(text, 1, true), 1), 'name')
end
user.same(
  { group(1, 'token'), group(12, 'dma_bd'), group(12, 'src'), group(12, '1024'), group(12, 'i32'), group(6, '@in') },
  { 'mlirComment', 'mlirOp', 'mlirValue', 'mlirNumber', 'mlirType', 'mlirSymbol' }
)

local report = user.health()
assert(report:find('OK dmalens %d') and user.has(report, 'The server is running'), report)

vim.cmd.helptags(vim.api.nvim_get_runtime_file('doc/dmalens.txt', false)[1]:match('(.*)/'))
user.same(vim.fn.getcompletion(':Dmalens-p', 'help'), { ':Dmalens-pictures' })
