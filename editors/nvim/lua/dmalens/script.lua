-- Checks the designs of a Python buffer by running its file. The server is not attached to it.
local M = {}

local fixes = {} -- by the buffer of the script: what its last run offered

local function complain(message)
  vim.notify('dmalens: ' .. message, vim.log.levels.ERROR)
end

---@return vim.lsp.Client?
local function client_for(buffer)
  local config = vim.deepcopy(vim.lsp.config.dmalens)
  config.root_dir = vim.fs.root(buffer, config.root_markers)
  local problem = require('dmalens.executable').problem()
  local id = not problem and vim.lsp.start(config, { bufnr = buffer, attach = false })
  local client = id and vim.lsp.get_client_by_id(id)
  if client and vim.wait(30000, function() return client.initialized or client:is_stopped() end) and client.initialized then
    return client
  end
  complain('the server did not start. See :checkhealth dmalens')
end

--- Writes the buffer if it has changed, and runs it with `--dry`.
---@param show 'pictures'|'report'|nil
---@param on_result fun(result: table)?
function M.run(buffer, show, on_result)
  if vim.bo[buffer].modified then
    vim.api.nvim_buf_call(buffer, function()
      vim.cmd('silent update')
    end)
  end
  local client, tick = client_for(buffer), vim.b[buffer].changedtick
  if not client then
    return
  end
  vim.api.nvim_create_autocmd({ 'TextChanged', 'TextChangedI' }, {
    group = vim.api.nvim_create_augroup('dmalens.script.' .. buffer, {}),
    buffer = buffer,
    callback = function()
      if vim.b[buffer].changedtick ~= tick then
        vim.b[buffer].dmalens_status = 'not checked since this edit'
      end
    end,
  })
  local subject = { uri = vim.uri_from_bufnr(buffer), show = show }
  client:request('workspace/executeCommand', { command = 'dmalens.runScript', arguments = { subject } }, function(err, result)
    if err then
      -- A later run of the same script ends this one.
      return err.code ~= vim.lsp.protocol.ErrorCodes.RequestCancelled and complain(err.message)
    end
    fixes[buffer] = { actions = result.actions, tick = tick, encoding = client.offset_encoding }
    if on_result then
      on_result(result)
    end
  end, buffer)
end

--- Lets the user choose among the fixes of the last run.
function M.fix(buffer)
  local known, uri = fixes[buffer], vim.uri_from_bufnr(buffer)
  if not known or known.tick ~= vim.b[buffer].changedtick then
    return complain('this text has not been checked; `:Dmalens run` does that')
  end
  local own = vim.tbl_filter(function(action)
    return vim.uri_to_fname(next(action.edit.changes)) == vim.uri_to_fname(uri)
  end, known.actions)
  if #own == 0 then
    return vim.notify('dmalens: no finding here has a fix that edits the Python')
  end
  local title = function(action) return action.title end
  vim.ui.select(own, { prompt = 'Fix', format_item = title }, function(action)
    if action and known.tick == vim.b[buffer].changedtick then
      vim.lsp.util.apply_workspace_edit(action.edit, known.encoding)
    end
  end)
end

--- Neovim has no trusted workspaces, so the opt-in names the folders whose code may run.
function M.on_save(buffer)
  local path = vim.uv.fs_realpath(vim.api.nvim_buf_get_name(buffer)) or ''
  local folders = type(vim.g.dmalens_run_on_save) == 'table' and vim.g.dmalens_run_on_save or {}
  local is_trusted = vim.iter(folders):any(function(folder)
    local real = vim.uv.fs_realpath(vim.fs.normalize(folder))
    return real ~= nil and vim.fs.relpath(real, path) ~= nil
  end)
  -- Saving a file that has nothing to do with an NPU, such as setup.py, must not run it.
  local imports_iron = vim.iter(vim.api.nvim_buf_get_lines(buffer, 0, -1, false)):any(function(line)
    return line:match('^%s*from%s+aie%f[^%w_]') or line:match('^%s*import%s+aie%f[^%w_]')
  end)
  if is_trusted and imports_iron then
    M.run(buffer)
  end
end

return M
