if vim.g.loaded_dmalens then
  return
end
vim.g.loaded_dmalens = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('dmalens needs Neovim 0.11 or later', vim.log.levels.WARN)
  return
end

local group = vim.api.nvim_create_augroup('dmalens', {})

vim.api.nvim_create_autocmd('FileType', {
  group = group,
  pattern = 'mlir',
  once = true,
  callback = function()
    local problem = require('dmalens.executable').problem()
    if problem then
      vim.schedule(function()
        vim.notify(problem .. ' See :checkhealth dmalens', vim.log.levels.WARN)
      end)
    end
  end,
})

vim.api.nvim_create_autocmd('LspAttach', {
  group = group,
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == 'dmalens' then
      require('dmalens.attach').attach(client, event.buf)
    end
  end,
})

vim.api.nvim_create_autocmd('BufWritePost', {
  group = group,
  pattern = '*.py',
  callback = function(event)
    if vim.g.dmalens_run_on_save then
      require('dmalens.script').on_save(event.buf)
    end
  end,
})

local subcommands = { 'fix', 'pictures', 'run', 'simulate' }

vim.api.nvim_create_user_command('Dmalens', function(command)
  local name, entry = command.fargs[1], command.fargs[2]
  if not vim.list_contains(subcommands, name) then
    local message = ('dmalens: no command `%s`; there are %s'):format(name, table.concat(subcommands, ', '))
    return vim.notify(message, vim.log.levels.ERROR)
  end
  require('dmalens')[name](entry and entry:gsub('^@', '') or nil)
end, {
  nargs = '+',
  desc = 'Simulate, picture or fix the DMA program in this buffer',
  complete = function(typed, line)
    local is_first = not line:match('Dmalens%s+%S+%s')
    return vim.tbl_filter(function(name)
      return is_first and vim.startswith(name, typed)
    end, subcommands)
  end,
})

vim.lsp.enable('dmalens')
