local user = require('user')

vim.cmd.edit('wait_before_fill.mlir')
user.await_codes({ 'deadlock' })
user.await_status('deadlock')

for _ = 1, 2 do
  vim.cmd('Dmalens simulate @run')
  user.await('the report', function()
    local report = vim.fn.bufnr('dmalens://simulation')
    return report ~= -1 and user.has(user.text(report), 'deadlock')
  end)
  user.same(#vim.api.nvim_list_wins(), 2)
  vim.cmd('silent only')
end

vim.cmd('Dmalens simulate nowhere')
user.await_notice('nowhere')
vim.cmd('Dmalens paint')
user.await_notice('there are fix, pictures, run, simulate')
user.same(vim.fn.getcompletion('Dmalens p', 'cmdline'), { 'pictures' })

vim.cmd('Dmalens pictures')
user.await('the browser', function()
  return #user.opened == 1
end)
local page = table.concat(vim.fn.readfile(user.opened[1]), '\n')
assert(user.has(page, 'wait_before_fill.mlir') and user.has(page, '%drain'))

vim.fn.search('aie.runtime_sequence')
user.await('the lens', function()
  local lens = vim.lsp.codelens.get(vim.lsp.codelens.enable and { bufnr = 0 } or 0)[1]
  lens = lens and (lens.lens or lens)
  return lens and lens.command and user.has(lens.command.title:lower(), 'deadlock')
end)
vim.lsp.codelens.run()
user.await('the lens to open the browser', function()
  return #user.opened == 2
end)
