local user = require('user')

-- Opening and writing a Python file starts nothing, and nor does an opt-in for another folder.
vim.cmd.edit('design.py')
vim.cmd('silent write')
vim.g.dmalens_run_on_save = { vim.fn.expand('~') }
vim.cmd('silent write')
user.same(vim.lsp.get_clients({ _uninitialized = true }), {})

vim.cmd('Dmalens run')
user.await_codes({ 'deadlock' })
user.await_status('deadlock')
user.await_notice('dmalens: deadlock')
user.same(vim.diagnostic.get(0)[1].lnum + 1, vim.fn.search('feed.fill'))

vim.ui.select = function(items, _, choose)
  choose(items[1])
end
vim.cmd('Dmalens fix')
assert(user.has(user.text(), 'transfer_len=1024'))

vim.g.dmalens_run_on_save = { vim.fn.getcwd() }
vim.cmd('silent write')
user.await_codes({})
user.await_status('completes')

vim.cmd('Dmalens pictures')
user.await('the browser', function()
  return #user.opened == 1
end)
assert(user.has(table.concat(vim.fn.readfile(user.opened[1])), 'lines_in'))

vim.api.nvim_buf_set_lines(0, 0, 0, false, { 'import no_such_module' })
vim.cmd('Dmalens run')
user.await('the traceback', function()
  local report = vim.fn.bufnr('dmalens://simulation')
  return report ~= -1 and user.has(user.text(report), 'Traceback')
end)
user.await_status('not checked')
