-- Makes Orthanc a gateway: each series that has stopped growing goes to voxwire by STOW-RS.
-- Its instances leave Orthanc only once voxwire has acknowledged them all.

function OnStableSeries(series)
  local instances = ParseJson(RestApiGet('/series/' .. series))['Instances']
  local order = DumpJson({ Resources = instances, Synchronous = true }, false)
  if RestApiPost('/dicom-web/servers/voxwire/stow', order) then
    for _, instance in ipairs(instances) do
      RestApiDelete('/instances/' .. instance)
    end
  else
    print('voxwire did not take series ' .. series .. ', which stays here')
  end
end
