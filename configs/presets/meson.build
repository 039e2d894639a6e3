preset_files = files(
  'bone.json',
  'lung.json',
  'mr.json',
  'pet.json',
  'skin.json',
  'soft-tissue.json',
  'vessels.json',
)
