local user = require('user')

-- Columns are bytes here, so the emoji moves the finding by four.
local lines = vim.fn.readfile('missing_token.mlir')
lines[21] = '      %unused = arith.constant {note = "😀"} 1 : i32 ' .. vim.trim(lines[21])
vim.fn.writefile(lines, 'missing_token.mlir')

vim.cmd.edit('missing_token.mlir')
user.await_codes({ 'await-without-token' })
user.await_status('1 error')
local finding = vim.diagnostic.get(0)[1]
user.same(lines[finding.lnum + 1]:sub(finding.col + 1, finding.end_col), 'aiex.dma_await_task(%drain)')

vim.api.nvim_win_set_cursor(0, { finding.lnum + 1, finding.col })
vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return action.isPreferred
  end,
})
user.await_codes({})
user.await_status('completes')
user.same(vim.fn.getline(18), '      } {issue_token = true}')

vim.cmd('silent undo')
user.await_codes({ 'await-without-token' })
user.await_status('1 error')
vim.cmd('Dmalens fix')
user.await_codes({})
user.same(vim.fn.getline(18), '      } {issue_token = true}')
