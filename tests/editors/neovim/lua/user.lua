-- What the scenarios do and see.
local M = { notices = {}, opened = {} }

vim.notify = function(message)
  table.insert(M.notices, message)
end
vim.ui.open = function(path)
  table.insert(M.opened, path)
end

function M.await(what, condition)
  assert(vim.wait(vim.g.patience, condition, 20), 'gave up waiting for ' .. what .. vim.inspect(M.notices))
end

function M.same(got, expected)
  assert(vim.deep_equal(got, expected), ('%s is not %s'):format(vim.inspect(got), vim.inspect(expected)))
end

function M.text(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer or 0, 0, -1, false), '\n')
end

function M.has(text, part)
  return text ~= nil and text:find(part, 1, true) ~= nil
end

function M.await_codes(codes)
  M.await('the findings ' .. vim.inspect(codes), function()
    local found = vim.tbl_map(function(finding)
      return finding.code
    end, vim.diagnostic.get(0))
    return vim.deep_equal(found, codes)
  end)
end

function M.await_status(part)
  M.await('the status ' .. part, function()
    return M.has(vim.b.dmalens_status, part)
  end)
end

function M.await_notice(part)
  M.await('the message ' .. part, function()
    return M.has(table.concat(M.notices, '\n'), part)
  end)
end

function M.health()
  vim.cmd('silent checkhealth dmalens')
  M.await('the health report', function()
    return vim.bo.filetype == 'checkhealth' and M.has(M.text(), 'The server is')
  end)
  return M.text()
end

return M
