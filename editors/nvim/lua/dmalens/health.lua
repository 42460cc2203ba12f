local executable = require('dmalens.executable')

local M = {}

local function check_executable()
  local name, problem = executable.name(), executable.problem()
  if problem then
    return vim.health.error(problem, {
      'Run `pip install .` in a checkout of dmalens.',
      'Activate that environment before starting Neovim, or set `cmd`: see :help dmalens-config',
    })
  elseif not name then
    return vim.health.info('`cmd` is a function, so its program is not checked')
  end
  local done = vim.system({ name, '--version' }, { text = true }):wait(60000)
  if done.code == 0 and vim.startswith(done.stdout, 'dmalens ') then
    vim.health.ok(('%s at %s'):format(vim.trim(done.stdout), vim.fn.exepath(name)))
  else
    vim.health.error(('`%s --version` does not answer as dmalens does'):format(name), done.stdout .. done.stderr)
  end
end

function M.check()
  vim.health.start('dmalens')
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.health.error('Neovim 0.11 or later is needed')
  end
  check_executable()
  local clients = vim.lsp.get_clients({ name = 'dmalens' })
  for _, client in ipairs(clients) do
    vim.health.ok('The server is running for ' .. (client.root_dir or 'files outside any project'))
  end
  if #clients == 0 then
    vim.health.info('The server is not running. It starts with the first .mlir file')
  end
end

return M
