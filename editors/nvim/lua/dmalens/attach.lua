-- Neovim shows neither hints nor lenses until it is asked to.
local M = {}

local function show_lenses(buffer, group)
  if vim.lsp.codelens.enable then
    return vim.lsp.codelens.enable(true, { bufnr = buffer })
  end
  -- Neovim 0.11 does not follow edits by itself.
  vim.api.nvim_create_autocmd('User', {
    group = group,
    pattern = 'DmalensStatus',
    callback = function(event)
      if event.data.buf == buffer and event.data.state == 'idle' then
        vim.lsp.codelens.refresh({ bufnr = buffer })
      end
    end,
  })
end

---@param client vim.lsp.Client
---@param buffer integer
function M.attach(client, buffer)
  local group = vim.api.nvim_create_augroup('dmalens.' .. buffer, {})
  if vim.g.dmalens_annotate ~= false and vim.g.dmalens_annotate ~= 0 then
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
    show_lenses(buffer, group)
  end
  vim.api.nvim_create_autocmd('LspDetach', {
    group = group,
    buffer = buffer,
    callback = function(event)
      if event.data.client_id == client.id then
        vim.b[buffer].dmalens_status = nil
        vim.api.nvim_del_augroup_by_id(group)
      end
    end,
  })
end

return M
