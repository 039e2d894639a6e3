document.body.append("voxwire");
