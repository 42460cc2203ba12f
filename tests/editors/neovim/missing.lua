local user = require('user')

vim.lsp.config('dmalens', { cmd = { 'no-such-dmalens', 'server' } })
vim.cmd.edit('missing_token.mlir')
user.await_notice('`no-such-dmalens` was not found. See :checkhealth dmalens')
vim.cmd('Dmalens simulate')
user.await_notice('the server is not attached')

local report = user.health()
assert(user.has(report, 'ERROR') and user.has(report, 'pip install .'), report)
