local user = require('user')

local function hints()
  return table.concat(vim.tbl_map(function(found)
    return vim.inspect(found.inlay_hint.label)
  end, vim.lsp.inlay_hint.get({ bufnr = 0 })))
end

vim.fn.writefile({ 'toolchain = "legacy"' }, 'dmalens.toml')
vim.lsp.config('dmalens', { settings = { dmalens = { inlayHints = { bytes = false } } } })
vim.cmd.edit('long_repeat.mlir')
user.await_codes({ 'long-repeat' })
user.same(vim.diagnostic.get(0)[1].severity, vim.diagnostic.severity.ERROR)
user.await('hints, but for bytes', function()
  return user.has(hints(), 'runs') and not user.has(hints(), 'KiB')
end)

local client = vim.lsp.get_clients({ name = 'dmalens' })[1]
client.settings = { dmalens = { toolchain = 'current' } }
client:notify('workspace/didChangeConfiguration', { settings = client.settings })
user.await('the setting to override the file', function()
  return #vim.diagnostic.get(0, { severity = vim.diagnostic.severity.INFO }) == 1
end)
user.await('hints of bytes', function()
  return user.has(hints(), 'KiB')
end)
